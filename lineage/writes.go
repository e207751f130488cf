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
	pending []pendingBuild
	// sessions holds the starts of each node's builds, by session.
	sessions map[[2]int64][]time.Time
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

// pendingBuild is a statement that computed some model into a table whose schema the log does not give.
type pendingBuild struct {
	built
	name   redshiftquirks.WorkingName
	node   int32 // by dbt's comment
	target string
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
	if verb == sqltext.Other || verb == sqltext.Rename || verb == sqltext.CreateTable || verb == sqltext.CreateMaterializedView {
		return false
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
		b.Batch, b.trace = working.Role == redshiftquirks.Batch, b.trace.clone()
		working.Base = strings.Clone(working.Base) // so as not to hold the statement's text
		a.writes.pending = append(a.writes.pending, pendingBuild{b, working, commented, s.comment.Target})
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
		}
		return false
	case computes && node != none && a.vertices[node].isBuiltTable():
		a.addBuild(node, a.built())
		return true
	case id != none && s.inTables:
		a.perRelation[id].Writes = append(a.perRelation[id].Writes, s.Start.Add(s.Elapsed))
	}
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
		if w.names == nil {
			w.names = map[string]int32{}
		}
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
	if a.writes.sessions == nil {
		a.writes.sessions = map[[2]int64][]time.Time{}
	}
	key := [2]int64{b.session, int64(node)}
	if a.writes.sessions[key] = append(a.writes.sessions[key], b.Start); w.Tables.Contains(b.Start) {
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
	for _, p := range w.pending {
		if ctx.Err() != nil {
			return
		}
		if node := a.decide(p, names); node != none && a.vertices[node].isBuiltTable() {
			a.addBuild(node, p.built)
		}
	}
	for _, d := range w.dml {
		if ctx.Err() != nil {
			return
		}
		if d.relation == none || !d.counted {
			continue
		}
		t, node := &a.perRelation[d.relation], a.relations[d.relation].node
		inRun := func(build time.Time) bool { return build.Sub(time.UnixMicro(d.start)).Abs() < sessionSpan }
		if d.byDBT && d.verb == sqltext.Truncate {
			continue
		}
		t.DML.count(d.verb)
		if d.verb == sqltext.Truncate {
			d.verb = sqltext.Other // it counts as a delete upstream, but scoring's DML is the four types alone
		}
		if !d.byDBT && (d.foreign || d.session == 0 || !slices.ContainsFunc(w.sessions[[2]int64{d.session, int64(node)}], inRun)) {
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

// decide finds a pending build's node: by the session's next write to a table of that name, or else by dbt's comment.
func (a *attribution) decide(p pendingBuild, names []string) int32 {
	list, start := a.writes.dml, p.Start.UnixMicro()
	i, _ := slices.BinarySearchFunc(list, p, func(d dml, _ pendingBuild) int {
		return cmp.Or(cmp.Compare(d.session, p.session), cmp.Compare(d.start, start))
	})
	for ; i < len(list) && list[i].session == p.session && list[i].start-start < (sessionSpan+p.Elapsed).Microseconds(); i++ {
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
