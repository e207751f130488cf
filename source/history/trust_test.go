package history

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/matadvisor/matadvisor/source"
)

func moved(change func(time.Time) time.Time) *source.Memory {
	m := days(0, 3)
	for i := range m.Log {
		s := &m.Log[i]
		s.Elapsed = time.Duration(1000+i) * time.Microsecond
		s.Start = change(s.Start.Add(time.Hour/10 + 71600*time.Millisecond)) // each day's last is 0.4 s before midnight
	}
	return m
}

func TestACopyWithRoundedTimesAddsNothingAndAShiftedOneIsRefused(t *testing.T) {
	h := Open(t.TempDir())
	collect(t, h, moved(time.Time.UTC), Options{})
	for _, round := range []func(time.Time, time.Duration) time.Time{time.Time.Truncate, time.Time.Round} {
		rounded := moved(func(at time.Time) time.Time { return round(at, time.Second) })
		if r := collect(t, h, rounded, Options{Reread: true}); r.Added+r.Replaced != 0 {
			t.Errorf("%+v", r)
		}
	}
	for _, offset := range []time.Duration{time.Hour, -330 * time.Minute} {
		shifted := moved(func(at time.Time) time.Time { return at.Add(offset) })
		if _, err := h.Collect(t.Context(), shifted.Sources(), Options{}); err == nil || !strings.Contains(err.Error(), "time zones") {
			t.Errorf("%s: %v", offset, err)
		}
	}
	holds(t, h, 3)
}

func TestACopyWithOtherDatesIsRefusedWhereItOverlapsTheHistory(t *testing.T) {
	daysLater := func(n int) *source.Memory {
		return moved(func(at time.Time) time.Time { return at.AddDate(0, 0, n) })
	}
	h := Open(t.TempDir())
	collect(t, h, daysLater(0), Options{})
	for _, offset := range []int{1, 2, -1} {
		for _, reread := range []bool{true, false} {
			_, err := h.Collect(t.Context(), daysLater(offset).Sources(), Options{Reread: reread})
			if err == nil || !strings.Contains(err.Error(), "wrong dates") {
				t.Errorf("%d days later, reread %t: %v", offset, reread, err)
			}
		}
	}
	holds(t, h, 3)

	endToEnd := daysLater(0)
	endToEnd.Log = slices.Concat(endToEnd.Log, daysLater(3).Log, daysLater(6).Log)
	for range 2 {
		collect(t, h, endToEnd, Options{Reread: true})
	}
	if got, want := len(read(t, h)), len(endToEnd.Log); got != want {
		t.Errorf("a log that repeats end to end left %d statements, want %d", got, want)
	}
}

func TestAStrayDateNeitherPrunesNorStopsAHistory(t *testing.T) {
	h, m := Open(t.TempDir()), days(0, 14)
	end := m.Log[len(m.Log)-1].Start
	m.Log = append(m.Log, source.Statement{QueryID: 9999, Start: epoch.AddDate(36, 0, 0), Status: source.Success})
	r := collect(t, h, m, Options{KeepDays: 90})
	if c := r.Coverage; !c.Last.Equal(end) || len(c.Warnings) != 1 || c.Warnings[0].Code != source.StrayRows {
		t.Errorf("%+v", c)
	}
	holds(t, h, 14)

	// A history may also have been written with the stray inside its covered period.
	st, err := h.state()
	if err != nil {
		t.Fatal(err)
	}
	st.Covered[0].To = epoch.AddDate(36, 0, 0)
	release, err := h.lock(t.Context(), nil)
	if err := errors.Join(err, replaceLines(h, stateFile, st)); err != nil {
		t.Fatal(err)
	}
	release()
	collect(t, h, days(13, 16), Options{KeepDays: 90})
	holds(t, h, 16)
}

func TestNoDateBeyondTodayPrunes(t *testing.T) {
	h := Open(t.TempDir())
	collect(t, h, days(0, 3), Options{})
	collect(t, h, days(400, 403), Options{KeepDays: 90, Now: epoch.AddDate(0, 0, 4)})
	holds(t, h, 6)
}

func TestACollectorThatWaitsSaysSo(t *testing.T) {
	h := Open(t.TempDir())
	release, err := h.lock(t.Context(), func() { t.Error("nobody held the lock") })
	if err != nil {
		t.Fatal(err)
	}
	defer release()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	_, err = h.Collect(ctx, days(0, 1).Sources(), Options{Waiting: cancel})
	if !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "another collector") {
		t.Error(err)
	}
}
