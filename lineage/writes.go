package lineage

import (
	"cmp"
	"context"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/internal/longrun"
	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// sessionSpan bounds how far apart two statements of one dbt run can be, as session ids are reused.
const sessionSpan = 24 * time.Hour

// writeLog holds the writes that can only be judged beside the rest of their session.
type writeLog struct {
	dml     []dml
	builds  []sessionBuild
	pending chunks[pendingBuild]
	clues   map[clue]*clue
	scratch []byte
	// elsewhere holds the first few relations, in order, into which dbt built the manifest's models instead.
	elsewhere []source.Relation
	names     map[string]int32
}

type dml struct {
	session, start int64 // microseconds
	// relation is none for a table that we do not know; name then tells its bare name.
	relation, name int32
	verb           sqltext.Verb
	// byDBT is set by the statement's own evidence, and foreign when it carries another node's comment.
	byDBT, foreign, small, counted bool
}

// sessionBuild is a build's place in its session.
type sessionBuild struct {
	session, start int64 // microseconds
	node           int32
}

func (r sessionBuild) compare(o sessionBuild) int {
	return cmp.Or(cmp.Compare(r.session, o.session), cmp.Compare(r.node, o.node), cmp.Compare(r.start, o.start))
}

// built is all that a build adds to its node.
type built struct {
	Build
	session int64
	span    *span
	scans   []scanTime
	trace   trace
}

type scanTime struct {
	relation int32
	time     time.Duration
}

// buildScans sums the builds of one table that scanned the same tables.
type buildScans struct {
	count int64
	scans []scanTime
}

var verbs = map[source.StatementType]sqltext.Verb{
	source.CTAS: sqltext.CreateTableAs, source.Insert: sqltext.Insert, source.Update: sqltext.Update,
	source.Delete: sqltext.Delete, source.Merge: sqltext.Merge, source.Copy: sqltext.Copy,
}

// target returns what the statement wrote: by its steps or, where they are missing or cut, by its text.
func (s *statement) target() source.Relation {
	t := cmp.Or(s.text.target, &sqltext.Name{})
	inText := source.Relation{Database: cmp.Or(t.Database, s.Database), Schema: t.Schema, Name: t.Name}
	w := s.written
	switch {
	case s.text.temporary:
		return source.Relation{Name: t.Name}
	case w.Name == "", t.Schema != "" && (w.Schema == "" || redshiftquirks.IsCutTableName(w.Database, w.Schema, w.Name)):
		return inText
	}
	return w
}

// readWrite notes what a successful statement wrote, and reports whether it is a build, or may be.
func (a *attribution) readWrite() bool {
	s := &a.current
	verb := s.text.verb
	if verb <= sqltext.Select || verb == sqltext.Indirect {
		if s.Type == source.Select && s.written.Name == "" {
			return false
		}
		verb = verbs[s.Type]
	}
	switch verb {
	case sqltext.Other, sqltext.CreateTable, sqltext.CreateMaterializedView:
		return false
	case sqltext.Rename, sqltext.Drop, sqltext.Append, sqltext.ReplaceSchema:
		a.noteDefinition(verb)
		return false
	default:
	}
	target := s.target()
	working := redshiftquirks.ParseWorkingName(target.Name)
	commented, known := a.index[source.NodeID(s.comment.NodeID)]
	if !known {
		commented = none
	}
	computes := verb == sqltext.CreateTableAs || verb == sqltext.Insert && (working.Role == redshiftquirks.Swap || working.Role == redshiftquirks.Batch)
	if computes && (target.Schema == "" || working.Role == redshiftquirks.Batch) {
		if working.Role == redshiftquirks.Final && (commented == none || target.Name != "" && target.Name != a.nodes[commented].Relation.Name) {
			return false // somebody's scratch table
		}
		b := a.built()
		if !s.inViews { // only that window needs them
			b.scans, b.trace = nil, trace{}
		}
		a.writes.postpone(b, clue{working, commented, s.comment.Target})
		return true
	}
	id := a.finalRelation(target, working, commented)
	a.meet(target, id)
	node := int32(none)
	if id != none {
		node = a.relations[id].node
	}
	if commented != none && (computes || verb == sqltext.CreateView) {
		a.noteTarget(node == commented, target, working)
	}
	switch {
	case verb == sqltext.CreateView:
		if node != none && s.inViews {
			a.perNode[node].Recreations++
			a.compareSQL(node)
		}
		return false
	case computes && node != none && a.vertices[node].isBuiltTable():
		a.addBuild(node, a.built())
		a.compareSQL(node)
		return true
	case id != none && s.inTables:
		a.noteWrite(id)
	}
	a.noteOverwrite(verb, target, id)
	if !computes && verb != sqltext.Copy && (id != none || s.batch != "") {
		a.addDML(verb, id, target, commented)
	}
	if node != none && a.vertices[node].Kind != source.Source {
		s.span.node = node
	}
	return false
}

// finalRelation finds the relation that a written name is, or will be renamed to.
func (a *attribution) finalRelation(target source.Relation, working redshiftquirks.WorkingName, commented int32) int32 {
	if working.Role == redshiftquirks.Final {
		return a.relationOf(target)
	}
	target.Name = working.Base
	if working.Cut {
		return a.byPrefix(target, working.Matches)
	}
	if commented != none { // dbt 1.0 and 1.1 made working names from the model's name, not its alias
		if v := &a.vertices[commented]; v.Name == working.Base && v.Relation.Schema == target.Schema && v.Relation.Database == target.Database {
			return v.relation
		}
	}
	return a.relationOf(target)
}

func (a *attribution) noteTarget(ours bool, target source.Relation, working redshiftquirks.WorkingName) {
	name := a.current.comment.Target
	a.targets[name] = a.targets[name] || ours
	target.Name = working.Base
	if !ours {
		a.writes.elsewhere = addExample(a.writes.elsewhere, target)
	}
}

func (a *attribution) addDML(verb sqltext.Verb, id int32, target source.Relation, commented int32) {
	s, w := &a.current, &a.writes
	d := dml{session: s.Session, start: s.Start.UnixMicro(), relation: id, verb: verb, counted: s.inTables}
	if id == none {
		if _, ok := w.names[target.Name]; !ok {
			w.names[strings.Clone(target.Name)] = int32(len(w.names))
		}
		d.name = w.names[target.Name]
	} else if node := a.relations[id].node; node != none {
		d.byDBT = commented == node || a.vertices[node].Kind == source.Seed && verb == sqltext.Insert ||
			s.batch != "" && redshiftquirks.ParseWorkingName(s.batch).Matches(a.relations[id].name.Name)
		d.foreign = !d.byDBT && s.comment.NodeID != ""
	}
	d.small = verb == sqltext.Insert && s.text.reads == 0 && len(s.scanned) == 0 && s.text.verb == sqltext.Insert
	w.dml = append(w.dml, d)
}

func (a *attribution) built() built {
	s := &a.current
	b := built{Build: Build{Start: s.Start, Elapsed: s.Elapsed, Rows: s.rows}, session: s.Session, span: s.span, trace: s.trace}
	b.scans = make([]scanTime, len(s.scanned))
	for i, t := range s.scanned {
		b.scans[i] = scanTime{t.relation[0], t.time}
	}
	slices.SortFunc(b.scans, func(x, y scanTime) int { return cmp.Compare(x.relation, y.relation) })
	return b
}

func (a *attribution) addBuild(node int32, b built) {
	t, w := &a.perNode[node], a.usage.Windows
	b.span.node = node
	if a.writes.builds = append(a.writes.builds, sessionBuild{b.session, b.Start.UnixMicro(), node}); w.Tables.Contains(b.Start) {
		t.Builds = append(t.Builds, b.Build)
		if r := &a.perRelation[a.vertices[node].relation]; !b.Batch {
			r.Writes = append(r.Writes, b.Start.Add(b.Elapsed))
		}
	}
	if !w.Views.Contains(b.Start) {
		return
	}
	a.rates.addBuild(&b.trace, b.Elapsed)
	a.profileBuild(node, &b.trace)
	var set []byte
	for _, s := range b.scans {
		set = binary.LittleEndian.AppendUint32(set, uint32(s.relation))
	}
	if t.scans == nil {
		t.scans = map[string]*buildScans{}
	}
	sum := t.scans[string(set)]
	if sum == nil {
		t.scans[string(set)] = &buildScans{1, b.scans}
		return
	}
	sum.count++
	for i, s := range b.scans {
		sum.scans[i].time += s.time
	}
}

func (a *attribution) settleWrites(ctx context.Context) {
	w := &a.writes
	err := longrun.Sort(ctx, w.dml, func(x, y dml) int {
		return cmp.Or(cmp.Compare(x.session, y.session), cmp.Compare(x.start, y.start), cmp.Compare(x.relation, y.relation))
	})
	if err != nil {
		return
	}
	names := make([]string, len(w.names))
	for name, i := range w.names {
		names[i] = name
	}
	for _, chunk := range w.pending {
		for i := 0; i < len(chunk) && ctx.Err() == nil; i++ {
			b := chunk[i].unpack()
			if node := a.decide(chunk[i].clue, &b, names); node != none && a.vertices[node].isBuiltTable() {
				a.addBuild(node, b)
			}
		}
	}
	if longrun.Sort(ctx, w.builds, sessionBuild.compare) != nil {
		return
	}
	for _, d := range w.dml {
		if ctx.Err() != nil {
			return
		}
		if d.relation == none || !d.counted {
			continue
		}
		t, node := &a.perRelation[d.relation], a.relations[d.relation].node
		if d.byDBT && d.verb == sqltext.Truncate {
			continue
		}
		t.DML.count(d.verb)
		if d.verb == sqltext.Truncate {
			d.verb = sqltext.Other // it counts as a delete upstream, but scoring's DML is the four types alone
		}
		if !d.byDBT && (d.foreign || d.session == 0 || !w.builtNear(d, node)) {
			if t.ExternalDML.count(d.verb); d.small {
				t.SmallInserts++
			}
		}
	}
	for i := range a.perNode {
		slices.SortFunc(a.perNode[i].Builds, func(x, y Build) int {
			return cmp.Or(x.Start.Compare(y.Start), cmp.Compare(x.Elapsed, y.Elapsed), cmp.Compare(*cmp.Or(x.Rows, new(int64)), *cmp.Or(y.Rows, new(int64))))
		})
	}
	for i := range a.perRelation {
		if longrun.Sort(ctx, a.perRelation[i].Writes, time.Time.Compare) != nil {
			return
		}
	}
}

// builtNear reports whether a write's session built a node within sessionSpan of it.
func (w *writeLog) builtNear(d dml, node int32) bool {
	i, _ := slices.BinarySearchFunc(w.builds, sessionBuild{d.session, d.start - sessionSpan.Microseconds() + 1, node}, sessionBuild.compare)
	return i < len(w.builds) && w.builds[i].compare(sessionBuild{d.session, d.start + sessionSpan.Microseconds(), node}) < 0
}

func (d *DML) count(verb sqltext.Verb) {
	switch verb {
	case sqltext.Insert:
		d.Inserts++
	case sqltext.Update:
		d.Updates++
	case sqltext.Delete, sqltext.Truncate:
		d.Deletes++
	case sqltext.Merge:
		d.Merges++
	default:
	}
}

func (a *attribution) sumDownstreamBuilds(ctx context.Context) {
	for table := range a.vertices {
		if ctx.Err() != nil {
			return
		}
		groups := slices.Collect(maps.Values(a.perNode[table].scans))
		if len(groups) == 0 {
			continue
		}
		a.walk(int32(table), up, func(view int32, _ int) {
			if !a.vertices[view].Inlined() {
				return
			}
			var builds int64
			var total time.Duration
			for _, g := range groups {
				hit := int64(0)
				for _, s := range g.scans {
					if _, ok := slices.BinarySearch(a.vertices[view].terminals, s.relation); ok {
						hit, total = g.count, total+s.time
					}
				}
				builds += hit
			}
			if builds > 0 {
				a.perNode[view].DownstreamBuildSeconds += total.Seconds() / float64(builds)
			}
		})
	}
}
