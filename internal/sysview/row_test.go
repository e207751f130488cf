package sysview

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"
)

// usage makes a row whose fields have room after them, as those of a block do.
func usage(fields ...string) *Row {
	row := NewRow(Usage, []int{0, 1, 2, 3, -1})
	row.Text = make([]byte, 0, 128)
	fill(row, fields...)
	return row
}

func fill(row *Row, fields ...string) {
	row.Reset()
	for _, f := range fields {
		row.Add([]byte(f))
	}
}

func TestTheQuickPathsEqualTheStandardLibrary(t *testing.T) {
	random, row := rand.New(rand.NewPCG(1, 1)), usage()
	garble := func(text []byte, odds int) string {
		for i := range text {
			if random.IntN(odds) == 0 {
				text[i] = byte(random.IntN(256))
			}
		}
		return string(text)
	}
	for range 40_000 {
		number := garble(fmt.Appendf(nil, "%016d", random.Int64N(1e16))[:1+random.IntN(16)], 20)
		at := time.UnixMicro(1_767_225_600_000_000 + random.Int64N(90*86400e6)).UTC().Truncate([]time.Duration{1, time.Millisecond, time.Second}[random.IntN(3)])
		moment := garble(at.AppendFormat(nil, "2006-01-02 15:04:05.999999"), 40)
		fill(row, number, moment)
		want, err := strconv.ParseUint(number, 10, 64)
		if got := row.number(0, func(*Row, int) int64 { return -1 }); (got >= 0) != (err == nil) || err == nil && uint64(got) != want {
			t.Fatalf("%q is read as %d", number, got)
		}
		slow, problem := parseTime(moment)
		if got, ok := row.clock.read(row.field(1)); ok && (problem != "" || got != slow.UnixMicro()) || !ok && moment == at.Format("2006-01-02 15:04:05.999999") {
			t.Fatalf("%q is read as %d, %v", moment, got, ok)
		}
	}
}

func TestFormattedBillingIsReadOrRefused(t *testing.T) {
	for text, want := range map[[2]string]string{
		{"1.912", "3419"}: "1.912 3419", {"1,912.5", "3,419"}: "1912.5 3419", {"1.912,5", "3419,0"}: "1912.5 3419", {"1\u00a0912,5", "3 419"}: "1912.5 3419",
		{"1912", "3.419"}: "refused", {"1,912", "3419"}: "refused", {"", "3419"}: "refused", {"1912", "NaN"}: "refused",
	} {
		row := usage("2026-01-01 00:00:00", "2026-01-01 00:01:00", text[0], text[1])
		p := row.Period()
		if got := fmt.Sprint(p.Used, p.Charged); row.Err() != nil && want != "refused" || row.Err() == nil && got != want {
			t.Errorf("%q: %s, %v", text, got, row.Err())
		}
	}
}
