package history

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/source"
)

// lostDay is what the state said of a day before its file was lost, so that a copy which turns up again counts as before.
type lostDay struct {
	Statements int64           `json:"statements"`
	Covered    []source.Window `json:"covered"`
}

// mend takes each day whose file is absent or cut out of the covered periods, so that it is read again or becomes a gap.
func (h *History) mend(ctx context.Context, st *state, log source.Coverage) error {
	sizes, lost := map[string]int64{}, map[string]lostDay{}
	maps.Copy(sizes, st.Sizes)
	maps.Copy(lost, st.Lost)
	st.Sizes, st.Lost = sizes, lost
	for day, was := range st.Lost {
		if count, err := h.countLines(ctx, dayFile(statementsDir, day)); err == nil && count >= was.Statements {
			st.Days[day], st.Covered = count, joined(slices.Concat(st.Covered, was.Covered))
			delete(st.Lost, day)
		}
	}
	for day, wanted := range st.Days {
		name := dayFile(statementsDir, day)
		size, canBeRefilled := h.sizeOf(name), day >= dayOf(log.First)
		if size > 0 && size == st.Sizes[day] && !canBeRefilled {
			continue
		}
		count, err := h.countLines(ctx, name)
		if err == nil && count >= wanted {
			st.Sizes[day] = size
			continue
		}
		if err := h.setAside(ctx, name, err); err != nil {
			return err
		}
		st.lose(day)
	}
	return h.mendSmallFiles(ctx)
}

func (h *History) mendSmallFiles(ctx context.Context) error {
	days, err := h.days(billingDir, daySuffix)
	names := []string{catalogFile, keysFile}
	for _, day := range days {
		names = append(names, dayFile(billingDir, day))
	}
	for _, name := range names {
		if _, damage := h.countLines(ctx, name); damage != nil {
			err = errors.Join(err, h.setAside(ctx, name, damage))
		}
	}
	return err
}

func (h *History) countLines(ctx context.Context, name string) (count int64, err error) {
	err = h.lines(ctx, name, func([]byte) error {
		count++
		return nil
	})
	return count, err
}

func (h *History) sizeOf(name string) int64 {
	if info, err := os.Stat(h.path(name)); err == nil {
		return info.Size()
	}
	return 0
}

// setAside keeps a damaged file under another name. A file that could not be opened or read may be whole, so that is an error.
func (h *History) setAside(ctx context.Context, name string, damage error) error {
	if _, isOfSystem := errors.AsType[*fs.PathError](damage); isOfSystem || ctx.Err() != nil {
		return errors.Join(ctx.Err(), damage)
	}
	if err := os.Rename(h.path(name), h.path(name+".damaged")); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func (st *state) lose(day string) {
	midnight, _ := time.Parse(time.DateOnly, day) // a day that is no date covers nothing
	was := st.Lost[day]
	was.Statements = max(was.Statements, st.Days[day])
	was.Covered = append(was.Covered, st.uncover(source.Window{From: midnight, To: midnight.AddDate(0, 0, 1)})...)
	st.Lost[day] = was
	delete(st.Days, day)
}

// lostWarnings names the days that the log could not give again, among those that were lost since an earlier state.
func (st *state) lostWarnings(earlier map[string]lostDay) (warnings []source.Warning) {
	for _, day := range slices.Sorted(maps.Keys(st.Lost)) {
		if _, wasKnown := earlier[day]; !wasKnown && st.Days[day] < st.Lost[day].Statements {
			warnings = append(warnings, source.Warnf(source.LogGap,
				"the history's file of %s was absent or damaged, and the log no longer has all of that day, so the rest is a gap. If you have a copy of the file, put it back and collect again.", day))
		}
	}
	return warnings
}
