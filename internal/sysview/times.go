package sysview

import (
	"encoding/binary"
	"regexp"
	"time"
)

// micros reads a timestamp as microseconds since 1970. One without a zone is in UTC. NULL is 0.
func (r *Row) micros(i int) int64 {
	if n, ok := r.clock.read(trim(r.field(i))); ok {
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
	return t.UnixMicro()
}

// clock reads the server's own form of time, which nearly every value has.
type clock struct {
	// days holds the dates last read, by their day of the month, with their midnights.
	days [32]struct {
		date     [10]byte
		midnight int64
	}
}

func (c *clock) read(b []byte) (micros int64, ok bool) {
	if len(b) < 19 || len(b) > 26 || cap(b) < 28 || b[10] != ' ' && b[10] != 'T' {
		return 0, false
	}
	text := (*[28]byte)(b[:28])
	day := &c.days[(text[8]*10+text[9])%32]
	if [10]byte(text[:]) != day.date || day.midnight == 0 {
		t, err := time.Parse(time.DateOnly, string(text[:10]))
		if err != nil {
			return 0, false
		}
		day.date, day.midnight = [10]byte(text[:]), t.Unix()
	}
	// The time of day, taken with 00:00:00 by exclusive or, is digits with nothing between them.
	w := binary.LittleEndian.Uint64(text[11:]) ^ 0x30303a30303a3030
	pairs := w*10 + w>>8
	h, m, s := int64(pairs&0xff), int64(pairs>>24&0xff), int64(pairs>>48&0xff)
	micros, ok = (day.midnight+h*3600+m*60+s)*1e6, leadingDigits(w) == 8 && w&0xff0000ff0000 == 0 && h < 24 && m < 60 && s < 60
	if len(b) == 19 {
		return micros, ok
	}
	fraction, places := wordAt(text[20:]), uint(len(b)-20)
	return micros + int64(valueOf(fraction, places)*tens[(6-places)%16]), ok && text[19] == '.' && places > 0 && leadingDigits(fraction) >= places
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
