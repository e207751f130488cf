package writes

import (
	"cmp"
	"context"
	"slices"
	"time"
	"unique"

	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// DML counts statements by type.
type DML struct{ Inserts, Updates, Deletes, Merges int64 }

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

// sessionSpan bounds how far apart two statements of one dbt run can be, as session ids are reused.
const sessionSpan = 24 * time.Hour

// sessions holds the writes that can only be judged beside the rest of their session.
type sessions struct {
	dml    []dml
	builds []sessionBuild
}

type dml struct {
	session, start int64 // microseconds
	// name is the bare name of a table that we do not know, whose relation is None.
	name     unique.Handle[string]
	user     unique.Handle[string]
	relation graph.Relation
	verb     sqltext.Verb
	// isByDBT is set by the statement's own evidence, and isForeign when it carries another node's comment.
	isByDBT, isForeign bool
	isSmall, inTables  bool
}

// sessionBuild is a build's place in its session.
type sessionBuild struct {
	session, start int64 // microseconds
	node           graph.Node
}

func (b sessionBuild) compare(other sessionBuild) int {
	return cmp.Or(cmp.Compare(b.session, other.session), cmp.Compare(b.node, other.node), cmp.Compare(b.start, other.start))
}

func (l *Log) addDML(w *write, id graph.Relation) {
	d := dml{session: w.Session, start: w.Start.UnixMicro(), relation: id, user: unique.Make(w.User), verb: w.verb, inTables: w.InTables}
	d.isSmall = w.Says.Verb == sqltext.Insert && w.Says.Reads == 0 && len(w.Scans) == 0
	if id == graph.None {
		d.name = unique.Make(w.target.Name)
	}
	if node := l.graph.OwnerOf(id); node != graph.None {
		fillsSeed := l.graph.Vertices[node].Kind == source.Seed && w.verb == sqltext.Insert
		readsOwnBatch := w.Batch != "" && redshiftquirks.ParseWorkingName(w.Batch).Matches(l.graph.Relations[id].Name.Name)
		d.isByDBT = w.commented == node || fillsSeed || readsOwnBatch
		d.isForeign = !d.isByDBT && w.Comment.NodeID != ""
	}
	l.sessions.dml = append(l.sessions.dml, d)
}

func (s *sessions) sortDML() {
	slices.SortFunc(s.dml, func(x, y dml) int {
		return cmp.Or(cmp.Compare(x.session, y.session), cmp.Compare(x.start, y.start), cmp.Compare(x.relation, y.relation))
	})
}

func (l *Log) settleDML(ctx context.Context) {
	for i := 0; i < len(l.sessions.dml) && ctx.Err() == nil; i++ {
		d := &l.sessions.dml[i]
		truncates := d.verb == sqltext.Truncate
		if d.relation == graph.None || !d.inTables || d.isByDBT && truncates {
			continue
		}
		table := &l.Tables[d.relation]
		table.DML.count(d.verb)
		isPartOfRun := d.isByDBT || !d.isForeign && l.sessions.builtNear(d, l.graph.OwnerOf(d.relation))
		// TRUNCATE counts as a delete upstream, but scoring's DML is the four types alone.
		if isPartOfRun || truncates {
			continue
		}
		table.ExternalDML.count(d.verb)
		table.addWriter(d.user.Value())
		if d.isSmall {
			table.SmallInserts++
		}
	}
}

// builtNear reports whether a write's session built a node within sessionSpan of it.
func (s *sessions) builtNear(d *dml, node graph.Node) bool {
	earliest := sessionBuild{d.session, d.start - sessionSpan.Microseconds() + 1, node}
	tooLate := sessionBuild{d.session, d.start + sessionSpan.Microseconds(), node}
	i, _ := slices.BinarySearchFunc(s.builds, earliest, sessionBuild.compare)
	return d.session != 0 && i < len(s.builds) && s.builds[i].compare(tooLate) < 0
}

// dmlAfter returns the writes of a session that start within some time from a moment on.
func (s *sessions) dmlAfter(session int64, from time.Time, within time.Duration) []dml {
	find := func(at time.Time) int {
		i, _ := slices.BinarySearchFunc(s.dml, at.UnixMicro(), func(d dml, start int64) int {
			return cmp.Or(cmp.Compare(d.session, session), cmp.Compare(d.start, start))
		})
		return i
	}
	return s.dml[find(from):find(from.Add(within))]
}

// mostWriters is how many users of a table's other writes are kept.
const mostWriters = 5

func (t *TableWrites) addWriter(user string) {
	if at, isKnown := slices.BinarySearch(t.ExternalWriters, user); !isKnown && user != "" {
		t.ExternalWriters = slices.Insert(t.ExternalWriters, at, user)
		t.ExternalWriters = t.ExternalWriters[:min(len(t.ExternalWriters), mostWriters)]
	}
}
