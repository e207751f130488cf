package sysview

import (
	"encoding/binary"
	"regexp"
	"time"
)

// micros reads a timestamp as microseconds since 1970. One without a zone is in UTC. NULL is 0.
func (r *Row) micros(i int) int64 {
	if n, isTime, _ := r.typed(i); isTime && n != Null {
		return n
	}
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
	// days holds the dates last read, by their day of the month.
	days [32]knownDay
}

type dateText [len(time.DateOnly)]byte

type knownDay struct {
	date dateText
	// midnight is in seconds since 1970.
	midnight int64
}

// The places in 2026-01-31 23:59:59.999999.
const (
	timeOfDayAt = len(time.DateOnly) + 1
	pointAt     = len(time.DateTime)
	fractionAt  = pointAt + 1
	microPlaces = 6
)

func (c *clock) read(b []byte) (micros int64, ok bool) {
	const wholeWords = fractionAt + 8
	if len(b) < pointAt || len(b) > fractionAt+microPlaces || cap(b) < wholeWords {
		return 0, false
	}
	text := (*[wholeWords]byte)(b[:wholeWords])
	midnight, isDate := c.midnightOf((*dateText)(text[:]))
	seconds, isTime := secondsOf(binary.LittleEndian.Uint64(text[timeOfDayAt:]))
	isJoined := text[timeOfDayAt-1] == ' ' || text[timeOfDayAt-1] == 'T'
	micros, ok = (midnight+seconds)*1e6, isDate && isJoined && isTime
	if len(b) == pointAt {
		return micros, ok
	}
	places := len(b) - fractionAt
	fraction := digitsAt(text[fractionAt:]).first(places)
	isFraction := text[pointAt] == '.' && places > 0 && fraction.areValid()
	return micros + fraction.value()*tens[microPlaces-places], ok && isFraction
}

var tens = [...]int64{1, 10, 100, 1e3, 1e4, 1e5, 1e6}

func (c *clock) midnightOf(date *dateText) (seconds int64, ok bool) {
	day := &c.days[(date[8]*10+date[9])%32]
	if *date == day.date && day.midnight != 0 {
		return day.midnight, true
	}
	t, err := time.Parse(time.DateOnly, string(date[:]))
	if err != nil {
		return 0, false
	}
	*day = knownDay{*date, t.Unix()}
	return day.midnight, true
}

// secondsOf reads the eight bytes of a time of day.
func secondsOf(word uint64) (seconds int64, ok bool) {
	const midnight, colons = 0x30303a30303a3030, 0x0000ff0000ff0000
	values := word ^ midnight // its colons become 0
	pairs := values*10 + values>>8
	h, m, s := int64(pairs&0xff), int64(pairs>>24&0xff), int64(pairs>>48&0xff)
	hasForm := digits(values).areValid() && values&colons == 0
	return h*3600 + m*60 + s, hasForm && h < 24 && m < 60 && s < 60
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
