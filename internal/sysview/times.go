package sysview

import (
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
	if len(b) < 19 || len(b) > 26 || b[10] != ' ' && b[10] != 'T' || b[13] != ':' || b[16] != ':' {
		return 0, false
	}
	day := &c.days[(b[8]*10+b[9])%32]
	if [10]byte(b) != day.date || day.midnight == 0 {
		t, err := time.Parse(time.DateOnly, string(b[:10]))
		if err != nil {
			return 0, false
		}
		day.date, day.midnight = [10]byte(b), t.Unix()
	}
	h, ok1 := twoDigits(b[11], b[12])
	m, ok2 := twoDigits(b[14], b[15])
	s, ok3 := twoDigits(b[17], b[18])
	fraction, ok4 := uint64(0), len(b) == 19
	if places := len(b) - 20; places > 0 && b[19] == '.' && cap(b) >= 28 {
		value, wrong := digits(b[20:28], places)
		fraction, ok4 = value*microsOfPlace[places], wrong == 0
	}
	return (day.midnight+h*3600+m*60+s)*1e6 + int64(fraction), ok1 && ok2 && ok3 && ok4 && h < 24 && m < 60 && s < 60
}

var microsOfPlace = [...]uint64{1e6, 1e5, 1e4, 1e3, 100, 10, 1}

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
