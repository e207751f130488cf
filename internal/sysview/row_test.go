package sysview

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"
)

func TestTheQuickPathsEqualTheStandardLibrary(t *testing.T) {
	random, row := rand.New(rand.NewPCG(1, 1)), NewRow(Usage)
	for range 20_000 {
		line := make([]byte, 24)
		for i := range line {
			if line[i] = byte('0' + random.IntN(10)); random.IntN(20) == 0 {
				line[i] = byte(random.IntN(256))
			}
		}
		field := line[:1+random.IntN(12)]
		want, err := strconv.ParseUint(string(field), 10, 64)
		if got, ok := plainInt(field); ok != (err == nil) || ok && uint64(got) != want {
			t.Fatalf("%q is read as %d, %v", field, got, ok)
		}
		at := time.UnixMicro(1_767_225_600_000_000 + random.Int64N(2*86400e6)).UTC().Truncate([]time.Duration{1, time.Millisecond, time.Second}[random.IntN(3)])
		if row.Fields[0] = []byte(at.Format("2006-01-02 15:04:05.999999")); row.micros(0) != at.UnixMicro() || row.Err() != nil {
			t.Fatalf("%s is read as %d, %v", row.Fields[0], row.micros(0), row.Err())
		}
	}
}

func TestFormattedBillingIsReadOrRefused(t *testing.T) {
	for text, want := range map[[2]string]string{
		{"1.912", "3419"}: "1.912 3419", {"1,912.5", "3,419"}: "1912.5 3419", {"1.912,5", "3419,0"}: "1912.5 3419", {"1\u00a0912,5", "3 419"}: "1912.5 3419",
		{"1912", "3.419"}: "refused", {"1,912", "3419"}: "refused", {"", "3419"}: "refused", {"1912", "NaN"}: "refused",
	} {
		row := NewRow(Usage)
		row.Fields = [][]byte{[]byte("2026-01-01 00:00:00"), []byte("2026-01-01 00:01:00"), []byte(text[0]), []byte(text[1])}
		p := row.Period()
		if got := fmt.Sprint(p.Used, p.Charged); row.Err() != nil && want != "refused" || row.Err() == nil && got != want {
			t.Errorf("%q: %s, %v", text, got, row.Err())
		}
	}
}
