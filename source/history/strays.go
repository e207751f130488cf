package history

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/sysview"
	"github.com/matadvisor/matadvisor/source"
)

// longSilence is far longer than collections are apart.
const longSilence = 30 * 24 * time.Hour

// leaveOutStrays ends the covered periods before statements that are dated long after the rest. Their files stay.
// Otherwise one mistyped year would move the as-of time, stop later collections, and have every real day pruned.
func (h *History) leaveOutStrays(ctx context.Context, st *state) error {
	lastDay, err := st.findStrays()
	if err != nil || st.strays == 0 {
		return err
	}
	var end time.Time
	err = h.records(ctx, dayFile(statementsDir, lastDay), func(r *record, _ []byte) error {
		end = latest(end, r.Start)
		return nil
	})
	if err != nil || end.IsZero() {
		return err
	}
	st.Covered = slices.DeleteFunc(st.Covered, func(w source.Window) bool { return w.From.After(end) })
	for i := range st.Covered {
		st.Covered[i].To = earliest(st.Covered[i].To, end)
	}
	return nil
}

// findStrays counts them, and returns the last day before them.
func (st *state) findStrays() (lastDay string, err error) {
	st.strays = 0
	var total int64
	for _, count := range st.Days {
		total += count
	}
	later := total
	var before time.Time
	for _, day := range slices.Sorted(maps.Keys(st.Days)) {
		midnight, err := time.Parse(time.DateOnly, day)
		if err != nil {
			return "", fmt.Errorf("%s is damaged: %w", stateFile, err)
		}
		silence := midnight.Sub(before)
		if lastDay != "" && silence > longSilence && sysview.AreStrays(later, total, silence) {
			st.strays = later
			break
		}
		lastDay, before = day, midnight
		later -= st.Days[day]
	}
	return lastDay, nil
}
