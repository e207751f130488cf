package sysview

import (
	"bytes"
	"encoding/binary"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Row is one row of a view as text. Its readers keep the first bad value for Err.
type Row struct {
	View *View
	// Fields follows View.Columns. A column that is absent is empty.
	Fields [][]byte
	// Null is a marker for NULL besides the empty field and the usual ones.
	Null string

	err error
	// texts holds, by column, the first few distinct values.
	texts [][]repeated
	day   [10]byte // the date last read, and its midnight
	epoch int64
	// A segment's steps repeat its start.
	lastTime   []byte
	lastMicros int64
}

// NewRow makes an empty row of a view.
func NewRow(v *View) *Row {
	return &Row{View: v, Fields: make([][]byte, len(v.Columns)), texts: make([][]repeated, len(v.Columns))}
}

// Err returns the first *FieldError that a reader met.
func (r *Row) Err() error { return r.err }

func (r *Row) fail(i int, problem string) {
	if r.err == nil {
		r.err = &FieldError{Index: i, Column: r.View.Columns[i].Name, Value: string(r.Fields[i]), Problem: problem}
	}
}

func trim(b []byte) []byte {
	if n := len(b); n == 0 || b[0] > ' ' && b[0] < 0x80 && b[n-1] > ' ' && b[n-1] < 0x80 {
		return b
	}
	return bytes.TrimSpace(b)
}

// value returns a field without padding, and nothing for NULL.
func (r *Row) value(i int) []byte {
	b := trim(r.Fields[i])
	if len(b) == 0 {
		return nil
	}
	switch string(b) {
	case r.Null, `\N`, "NULL", "null", "Null", "<null>", "<NULL>", "(null)", "(NULL)", "[NULL]", "None", "NaN", "nan", "NA", "N/A", "#N/A", "<NA>", "NaT":
		return nil
	}
	return b
}

// present returns a field, and fails if a required one is NULL.
func (r *Row) present(i int) []byte {
	b := r.value(i)
	if len(b) == 0 && r.View.Columns[i].Required {
		r.fail(i, "is empty or NULL, and a value is needed")
	}
	return b
}

// name reads an identifier, which may well be spelled like a NULL marker.
func (r *Row) name(i int) string {
	b := trim(r.Fields[i])
	if len(b) == 0 {
		r.fail(i, "is empty, and a name is needed")
	}
	return strings.ToValidUTF8(string(b), "\uFFFD")
}

// text reads a value that many rows repeat, sharing one copy.
func (r *Row) text(i int) string { return r.folded(i, nil) }

type repeated struct{ raw, text string }

// folded is text passed through fold, which must be the same at every call for a column.
func (r *Row) folded(i int, fold func(string) string) string {
	raw := r.Fields[i]
	if len(raw) == 0 {
		return ""
	}
	for _, known := range r.texts[i] {
		if known.raw == string(raw) {
			return known.text
		}
	}
	text := strings.ToValidUTF8(string(r.value(i)), "\uFFFD")
	if fold != nil {
		text = fold(text)
	}
	if len(r.texts[i]) < 16 {
		r.texts[i] = append(r.texts[i], repeated{string(raw), text})
	}
	return text
}

func plainInt(b []byte) (n int64, ok bool) {
	if len(b) == 1 {
		return int64(b[0] - '0'), b[0]-'0' <= 9
	}
	if len(b) == 0 || len(b) > 18 {
		return 0, false
	}
	if len(b) <= 8 && cap(b) >= 8 { // all digits at once, led by zeros
		const zeros, high = 0x3030303030303030, 0xf0f0f0f0f0f0f0f0
		w := (binary.LittleEndian.Uint64(b[:8]) ^ zeros) << (64 - 8*len(b))
		ok = (w|(w+0x0606060606060606))&high == 0
		w = (w*10 + w>>8) & 0x00ff00ff00ff00ff
		w = (w*100 + w>>16) & 0x0000ffff0000ffff
		return int64((w*10000 + w>>32) & 0xffffffff), ok
	}
	for _, c := range b {
		if c -= '0'; c > 9 {
			return 0, false
		}
		n = n*10 + int64(c)
	}
	return n, true
}

// grouped matches a whole number with its digits in threes. A lone dot is left out: 1.234 is ambiguous.
var grouped = regexp.MustCompile(`^-?[1-9]\d{0,2}((,\d{3})+(\.0+)?|(\.\d{3}){2,}|([ '\x{a0}\x{202f}\x{2019}]\d{3})+)$`)

var ambiguous = regexp.MustCompile(`^-?[1-9]\d{0,2}[.,]\d{3}$`)

func ungroup(s string) string {
	if strings.Contains(s, ",") {
		s, _, _ = strings.Cut(s, ".")
	}
	return strings.Map(func(c rune) rune {
		if c == '-' || c >= '0' && c <= '9' {
			return c
		}
		return -1
	}, s)
}

// int reads a whole number. NULL is 0.
func (r *Row) int(i int) int64 {
	if n, ok := plainInt(r.Fields[i]); ok || len(r.Fields[i]) == 0 {
		return n
	}
	s := string(r.value(i))
	if s == "" {
		return 0
	}
	if n, err := strconv.ParseInt(s, 10, 64); err == nil {
		return n
	}
	if grouped.MatchString(s) {
		s = ungroup(s)
	}
	f := r.parseFloat(i, s)
	if f != math.Trunc(f) || math.Abs(f) >= math.MaxInt64 {
		r.fail(i, "is not a whole number")
	}
	return int64(f)
}

// id reads a number that must be exact.
func (r *Row) id(i int) int64 {
	if n, ok := plainInt(r.Fields[i]); ok {
		return n
	}
	n := r.int(i)
	if mantissa, _, ok := strings.Cut(strings.ToLower(string(r.present(i))), "e"); ok && len(ungroup(strings.ReplaceAll(mantissa, ",", "."))) < len(strconv.FormatInt(n, 10)) {
		r.fail(i, "must be exact, and a spreadsheet rounded it: export the file again, and do not save it from a spreadsheet")
	}
	return n
}

// count reads a whole number that cannot be negative.
func (r *Row) count(i int) int64 {
	if n, ok := plainInt(r.Fields[i]); ok {
		return n
	}
	r.present(i)
	n := r.int(i)
	if n < 0 {
		r.fail(i, "is negative")
	}
	return n
}

func (r *Row) parseFloat(i int, s string) float64 {
	if ambiguous.MatchString(s) {
		r.fail(i, "could have a decimal mark or a thousands separator: export numbers without formatting")
	}
	if strings.LastIndex(s, ",") > strings.LastIndex(s, ".") && strings.Count(s, ",") == 1 {
		s = strings.NewReplacer(".", "", ",", ".").Replace(s)
	}
	if whole, fraction, _ := strings.Cut(s, "."); grouped.MatchString(whole) {
		s = ungroup(whole) + "." + fraction
	}
	f, err := strconv.ParseFloat(s, 64)
	if err != nil || math.IsInf(f, 0) || math.IsNaN(f) {
		r.fail(i, "is not a number (if it stands for NULL, name it as the NULL marker)")
		return 0
	}
	return f
}

func (r *Row) optionalInt(i int) *int64 {
	if len(r.value(i)) == 0 {
		return nil
	}
	return new(r.count(i))
}

func (r *Row) optionalFloat(i int) *float64 {
	s := string(r.value(i))
	if s == "" {
		return nil
	}
	if f, err := strconv.ParseFloat(s, 64); err == nil && !math.IsInf(f, 0) && !math.IsNaN(f) {
		return &f
	}
	return new(r.parseFloat(i, s))
}

func (r *Row) float(i int) float64 {
	if len(r.present(i)) == 0 {
		return 0
	}
	return *r.optionalFloat(i)
}

// whole reads a column that Redshift fills with whole numbers, where 3,419 is in thousands and 3.419
// may be. A fraction that cannot be mistaken passes.
func (r *Row) whole(i int) float64 {
	if s := string(r.value(i)); grouped.MatchString(s) || ambiguous.MatchString(s) {
		return float64(r.int(i))
	}
	return r.float(i)
}

func (r *Row) bool(i int, absent bool) bool {
	if b := r.Fields[i]; len(b) == 1 && b[0] == 'f' {
		return false
	}
	switch strings.ToLower(string(r.value(i))) {
	case "":
		return absent
	case "t", "true", "y", "yes", "1", "on":
		return true
	case "f", "false", "n", "no", "0", "off":
		return false
	}
	r.fail(i, "is not true or false")
	return false
}

// micros reads a timestamp as microseconds since 1970. One without a zone is in UTC. NULL is 0.
func (r *Row) micros(i int) int64 {
	if b := r.Fields[i]; len(b) > 0 && string(b) == string(r.lastTime) {
		return r.lastMicros
	} else if n, ok := r.serverTime(b); ok {
		r.lastTime, r.lastMicros = append(r.lastTime[:0], b...), n
		return n
	}
	s := string(r.present(i))
	if s == "" {
		return 0
	}
	t, problem := parseTime(s)
	if problem != "" {
		r.fail(i, problem+": export times as 2026-01-31 23:59:59.999999")
		return 0
	}
	if t.Location() == time.UTC && len(s) >= 19 && s[4] == '-' && s[10] == ' ' {
		r.day, r.epoch = [10]byte([]byte(s)), t.Truncate(24*time.Hour).Unix()
	}
	return t.UnixMicro()
}

// serverTime reads the server's own form on the same day as the last one, which is nearly every value.
func (r *Row) serverTime(b []byte) (int64, bool) {
	if len(b) < 19 || len(b) > 26 || [10]byte(b) != r.day || b[10] != ' ' || b[13] != ':' || b[16] != ':' {
		return 0, false
	}
	h, ok1 := twoDigits(b[11], b[12])
	m, ok2 := twoDigits(b[14], b[15])
	s, ok3 := twoDigits(b[17], b[18])
	fraction, ok4 := int64(0), len(b) == 19
	if !ok4 && b[19] == '.' {
		fraction, ok4 = plainInt(b[20:])
		for range 26 - len(b) {
			fraction *= 10
		}
	}
	return (r.epoch+h*3600+m*60+s)*1e6 + fraction, ok1 && ok2 && ok3 && ok4 && h < 24 && m < 60 && s < 60
}

func twoDigits(tens, units byte) (int64, bool) {
	return int64(tens-'0')*10 + int64(units-'0'), tens-'0' <= 9 && units-'0' <= 9
}

var dayAndMonth = regexp.MustCompile(`^\d{1,2}[/-]\d{1,2}[/-]\d{2,4}`)

func parseTime(s string) (t time.Time, problem string) {
	if t, err := time.Parse(time.DateTime, s); err == nil {
		return t, ""
	}
	if dayAndMonth.MatchString(s) {
		return t, "does not say whether the day or the month comes first"
	}
	for _, date := range []string{"2006-01-02 ", "2006-01-02T", "2006/01/02 ", "2.1.2006 ", "Jan 2, 2006 ", "January 2, 2006 ", "2 Jan 2006 ", "2-Jan-2006 "} {
		for _, clock := range []string{"15:04:05", "15:04:05Z07:00", "15:04:05Z07", "15:04:05Z0700", "15:04:05 Z0700", "15:04:05 Z07:00", "15:04:05 UTC", "3:04:05 PM"} {
			if t, err := time.Parse(date+clock, s); err == nil {
				return t, ""
			}
		}
	}
	return t, "is not a date with a time to the second"
}
