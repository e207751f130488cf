package sysview

import (
	"encoding/binary"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// digits is eight bytes of text as one word, the first lowest, in which digits have become their values.
type digits uint64

func digitsAt(b []byte) digits {
	const zeros = 0x3030303030303030
	return digits(binary.LittleEndian.Uint64(b) ^ zeros)
}

// first keeps from one to eight leading bytes, and puts zeros before them.
func (d digits) first(n int) digits { return d << (uint(8-n) * 8 % 64) }

// areValid reports whether each byte was a digit.
func (d digits) areValid() bool { return (d|(d+0x0606060606060606))&0xf0f0f0f0f0f0f0f0 == 0 }

func (d digits) value() int64 {
	pairs := d * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	fours := pairs * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return int64(fours * (10000<<32 + 1) >> 32)
}

// number reads a field of up to 16 plain digits, as nearly all are, and leaves any other to formatted.
func (r *Row) number(i int, formatted func(*Row, int) int64) int64 {
	if n, isTime, ok := r.typed(i); ok && !isTime && n >= 0 {
		return n
	}
	b := r.field(i)
	switch n := len(b); {
	case n == 0:
	case n <= 8 && cap(b) >= 8:
		if all := digitsAt(b[:8]).first(n); all.areValid() {
			return all.value()
		}
	case n > 8 && n <= 16:
		high, low := digitsAt(b).first(n-8), digitsAt(b[n-8:])
		if high.areValid() && low.areValid() {
			return high.value()*1e8 + low.value()
		}
	}
	return formatted(r, i)
}

// int reads a whole number. NULL is 0.
func (r *Row) int(i int) int64 {
	if n, isTime, ok := r.typed(i); ok && !isTime && n != Null {
		return n
	}
	return r.number(i, (*Row).formattedInt)
}

// isMinusOne is quicker than int for that number, with which Redshift marks a row that is no step.
func (r *Row) isMinusOne(i int) bool {
	if n, _, ok := r.typed(i); ok {
		return n == -1
	}
	return string(r.field(i)) == "-1"
}

// amount reads a whole number that an export may lack. NULL and negative numbers are 0.
func (r *Row) amount(i int) int64 {
	if r.Places[i] < 0 {
		return 0
	}
	return max(r.int(i), 0)
}

// id reads a number that must be exact.
func (r *Row) id(i int) int64 { return r.number(i, (*Row).formattedID) }

// idAsText reads an id that many rows repeat, in plain digits however it is written.
func (r *Row) idAsText(i int) string {
	return r.folded(i, func(string) string { return strconv.FormatInt(r.id(i), 10) })
}

// count reads a whole number that cannot be negative.
func (r *Row) count(i int) int64 { return r.number(i, (*Row).formattedCount) }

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

func (r *Row) formattedInt(i int) int64 {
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

func (r *Row) formattedID(i int) int64 {
	n := r.formattedInt(i)
	mantissa, _, hasExponent := strings.Cut(strings.ToLower(string(r.present(i))), "e")
	digitsGiven := len(ungroup(strings.ReplaceAll(mantissa, ",", ".")))
	if hasExponent && digitsGiven < len(strconv.FormatInt(n, 10)) {
		r.fail(i, "must be exact, and a spreadsheet rounded it: export the file again, and do not save it from a spreadsheet")
	}
	return n
}

func (r *Row) formattedCount(i int) int64 {
	r.present(i)
	n := r.formattedInt(i)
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
