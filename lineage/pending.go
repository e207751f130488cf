package lineage

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/redshiftquirks"
)

// pendingBuild is a statement that computed some model into a table whose schema the log does not
// give. Each incremental run is one, and all are held until the log ends, so they are packed.
type pendingBuild struct {
	*clue
	span   *span
	packed []byte
}

// clue is what a statement itself says of the model that it built.
type clue struct {
	name   redshiftquirks.WorkingName
	node   int32 // by dbt's comment
	target string
}

func (w *writeLog) postpone(b built, c clue) {
	if w.clues[c] == nil {
		c.name.Base = strings.Clone(c.name.Base) // so as not to hold the statement's text
		w.clues[c] = new(c)
	}
	w.scratch = b.pack(w.scratch[:0])
	w.pending.add(pendingBuild{w.clues[c], b.span, slices.Clone(w.scratch)})
}

func (b *built) pack(data []byte) []byte {
	put := func(numbers ...int64) {
		for _, n := range numbers {
			data = binary.AppendVarint(data, n)
		}
	}
	put(b.Start.Unix(), int64(b.Start.Nanosecond()), int64(b.Elapsed), b.session, int64(rank(b.Rows != nil)))
	if b.Rows != nil {
		put(*b.Rows)
	}
	put(int64(len(b.scans)), int64(len(b.trace.segments)), int64(len(b.trace.steps)))
	for _, s := range b.scans {
		put(int64(s.relation), int64(s.time))
	}
	for _, d := range b.trace.segments {
		put(int64(d))
	}
	for _, s := range b.trace.steps {
		put(s.in, s.out-s.in, int64(s.relation), int64(s.segment), int64(s.next), int64(s.op))
	}
	return data
}

func (p *pendingBuild) unpack() built {
	data := p.packed
	next := func() int64 {
		n, length := binary.Varint(data)
		data = data[length:]
		return n
	}
	b := built{Build: Build{Start: time.Unix(next(), next()).UTC(), Elapsed: time.Duration(next()), Batch: p.name.Role == redshiftquirks.Batch}, session: next(), span: p.span}
	if next() != 0 {
		b.Rows = new(next())
	}
	b.scans, b.trace.segments, b.trace.steps = make([]scanTime, next()), make([]time.Duration, next()), make([]step, next())
	for i := range b.scans {
		b.scans[i] = scanTime{int32(next()), time.Duration(next())}
	}
	for i := range b.trace.segments {
		b.trace.segments[i] = time.Duration(next())
	}
	for i := range b.trace.steps {
		in := next()
		b.trace.steps[i] = step{in, in + next(), int32(next()), int32(next()), int32(next()), operator(next())}
	}
	return b
}

// decide finds a pending build's node: by the session's next write to a table of that name, or else by dbt's comment.
func (a *attribution) decide(p *clue, b *built, names []string) int32 {
	list, start := a.writes.dml, b.Start.UnixMicro()
	i, _ := slices.BinarySearchFunc(list, b.session, func(d dml, session int64) int {
		return cmp.Or(cmp.Compare(d.session, session), cmp.Compare(d.start, start))
	})
	for ; i < len(list) && list[i].session == b.session && list[i].start-start < (sessionSpan+b.Elapsed).Microseconds(); i++ {
		d := list[i]
		if d.relation == none && p.name.Matches(names[d.name]) {
			return none
		}
		if d.relation != none && p.name.Matches(a.relations[d.relation].name.Name) {
			return a.relations[d.relation].node
		}
	}
	if ours, seen := a.targets[p.target]; p.node == none || seen && !ours {
		return none
	}
	return p.node
}
