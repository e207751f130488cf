package history

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/klauspost/compress/gzip"

	"github.com/matadvisor/matadvisor/source"
)

// strangeOverlap is how many statements two logs must each hold of one period, with none in common, to be told apart.
const strangeOverlap = 50

// spool holds one day's incoming statements on disk, as a source yields them in any order.
type spool struct {
	file *os.File
	z    *gzip.Writer
	// versions holds the best copy of each statement.
	versions map[source.StatementKey]version
	// copyOf names the incoming copy of a stored statement whose start was rounded otherwise.
	copyOf map[source.StatementKey]source.StatementKey
}

// intake is one collection's statements.
type intake struct {
	*History
	spools      map[string]*spool
	databases   map[string]bool
	first, last time.Time
	unfinished  time.Time
}

func (in *intake) add(s source.Statement, keepText bool) error {
	r, day := recordOf(s), dayOf(s.Start)
	if !keepText {
		r.mask()
	}
	sp := in.spools[day]
	if sp == nil {
		f, err := os.OpenFile(in.path(dayFile(workDir, day)), os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			return err
		}
		z, _ := gzip.NewWriterLevel(f, gzip.BestSpeed) // the level is valid
		sp = &spool{file: f, z: z, versions: map[source.StatementKey]version{}, copyOf: map[source.StatementKey]source.StatementKey{}}
		in.spools[day] = sp
	}
	if old, seen := sp.versions[r.key()]; !seen || newer(r.version(), old) {
		sp.versions[r.key()] = r.version()
	}
	in.first, in.last, in.databases[s.Database] = earliest(in.first, r.Start), latest(in.last, r.Start), true
	if !s.Status.Final() {
		in.unfinished = earliest(in.unfinished, r.Start)
	}
	return json.NewEncoder(sp.z).Encode(r)
}

// keyOf returns the key under which a stored statement comes in again, if it does.
func (sp *spool) keyOf(stored *record) source.StatementKey {
	if key, isRounded := sp.copyOf[stored.key()]; isRounded {
		return key
	}
	return stored.key()
}

func newer(a, b version) bool { return slices.Compare(a[:], b[:]) > 0 }

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func latest(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (h *History) addStatements(ctx context.Context, log source.QueryLog, covered source.Coverage, w source.Window, st *state, options Options, result *Result) (err error) {
	in := &intake{History: h, spools: map[string]*spool{}, databases: map[string]bool{}}
	progress := source.Progress{Stage: "collecting", Total: covered.Statements}
	for s, readErr := range log.Statements(ctx, w) {
		err = cmp.Or(readErr, ctx.Err())
		if err == nil {
			err = in.add(s, options.KeepText)
		}
		if err != nil {
			break
		}
		if progress.Done++; progress.Done%4096 == 0 && options.Progress != nil {
			options.Progress(progress)
		}
	}
	for _, sp := range in.spools {
		err = cmp.Or(err, errors.Join(sp.z.Close(), sp.file.Close()))
	}
	if err != nil {
		return err
	}
	delete(in.databases, "")
	if err := in.matchStored(ctx); err != nil {
		return err
	}
	if st.Warehouse == "" || covered.Warehouse == "" {
		if err := in.checkKinship(ctx, st); err != nil {
			return err
		}
	}
	starts, before := in.starts(), st.coverage().Last
	for _, day := range slices.Sorted(maps.Keys(in.spools)) {
		if len(in.spools[day].versions) == 0 {
			continue
		}
		count, err := in.merge(ctx, day, result)
		if err := cmp.Or(err, h.holds(st, day, count)); err != nil {
			return err
		}
		st.Days[day] = count
	}
	// A live log moves on between the two calls.
	covered.First, covered.Last = earliest(covered.First, in.first), latest(covered.Last, in.last)
	if !covered.Last.Before(before) {
		earlier, _ := slices.BinarySearch(starts, before.UnixMilli()+1)
		st.Unfinished = in.unfinished
		st.followUsers(covered, result.Added > int64(len(starts)-earlier))
	}
	st.cover(covered, longestSilence(starts, covered.Gaps))
	st.Warehouse = cmp.Or(st.Warehouse, covered.Warehouse)
	st.Databases = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(st.Databases, maps.Keys(in.databases)))))
	return nil
}

// starts returns those of the incoming statements in order, in milliseconds.
func (in *intake) starts() (starts []int64) {
	for _, sp := range in.spools {
		for key := range sp.versions {
			starts = append(starts, key.StartMilli)
		}
	}
	slices.Sort(starts)
	return starts
}

func longestSilence(starts []int64, gaps []source.Window) (longest time.Duration) {
	for i := 1; i < len(starts); i++ {
		silence := time.Duration(starts[i]-starts[i-1]) * time.Millisecond
		middle := time.UnixMilli(starts[i]).Add(-silence / 2)
		if silence > longest && !slices.ContainsFunc(gaps, func(gap source.Window) bool { return gap.Contains(middle) }) {
			longest = silence
		}
	}
	return longest
}

func (h *History) records(ctx context.Context, name string, fn func(r *record, line []byte) error) error {
	return h.lines(ctx, name, func(line []byte) error {
		var r record
		if err := json.Unmarshal(line, &r); err != nil {
			return err
		}
		return fn(&r, line)
	})
}

// checkKinship tells another warehouse by its rows, when one side does not name its own.
func (in *intake) checkKinship(ctx context.Context, st *state) error {
	const cure = "so these rows are of another warehouse: give each its own folder"
	if len(st.Databases) > 0 && len(in.databases) > 0 && !slices.ContainsFunc(st.Databases, func(d string) bool { return in.databases[d] }) {
		return fmt.Errorf("%s holds the databases %v and the log %v, %s", in.dir, st.Databases, slices.Sorted(maps.Keys(in.databases)), cure)
	}
	stored, incoming := 0, 0
	for day, sp := range in.spools {
		for key := range sp.versions {
			if st.covers(time.UnixMilli(key.StartMilli)) {
				incoming++
			}
		}
		err := in.records(ctx, dayFile(statementsDir, day), func(r *record, _ []byte) error {
			if _, common := sp.versions[sp.keyOf(r)]; common {
				return errStopped
			}
			if !r.Start.Before(in.first) && !r.Start.After(in.last) {
				stored++
			}
			return nil
		})
		if errors.Is(err, errStopped) {
			return nil
		} else if err != nil {
			return err
		}
	}
	if min(stored, incoming) >= strangeOverlap {
		return fmt.Errorf("%s and the log cover the same time but share no statement, %s", in.dir, cure)
	}
	return nil
}

// merge rewrites a day's file with the incoming statements that are new or better, and returns how many it holds.
func (in *intake) merge(ctx context.Context, day string, result *Result) (count int64, err error) {
	name, sp := dayFile(statementsDir, day), in.spools[day]
	incoming := sp.versions
	var replaced int64
	err = in.records(ctx, name, func(r *record, _ []byte) error {
		if v, ok := incoming[sp.keyOf(r)]; ok && newer(v, r.version()) {
			replaced++
		} else {
			delete(incoming, sp.keyOf(r))
		}
		count++
		return nil
	})
	if err != nil || len(incoming) == 0 {
		return count, err
	}
	added := int64(len(incoming)) - replaced
	result.Added, result.Replaced = result.Added+added, result.Replaced+replaced
	return count + added, in.replace(name, func(w io.Writer) error {
		copyIf := func(name string, keep func(*record) bool) error {
			return in.records(ctx, name, func(r *record, line []byte) (err error) {
				if keep(r) {
					_, err = fmt.Fprintf(w, "%s\n", line)
				}
				return err
			})
		}
		if err := copyIf(name, func(r *record) bool { _, superseded := incoming[sp.keyOf(r)]; return !superseded }); err != nil {
			return err
		}
		return copyIf(dayFile(workDir, day), func(r *record) bool {
			v, pending := incoming[r.key()]
			wanted := pending && v == r.version()
			if wanted {
				delete(incoming, r.key())
			}
			return wanted
		})
	})
}
