// Package inferred works a project out from a query log, for when there is no manifest.
//
// It sees what each statement wrote and read. It cannot see ephemerals, custom materializations,
// tests or config, nor a view that was not created while the log ran.
package inferred

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Manifest is a source.Manifest over a log.
type Manifest struct{ log source.QueryLog }

// New infers from all that a log holds.
func New(log source.QueryLog) *Manifest { return &Manifest{log} }

// definition is the latest statement that computed a relation.
type definition struct {
	at           time.Time
	materialized source.Materialization
	comment      redshiftquirks.Comment
	reads        []source.Relation
	sql          string
	lateBinding  bool
}

// temporary is a table of one session.
type temporary struct {
	session int64
	name    string
}

type inference struct {
	summarizer  sqltext.Summarizer
	definitions map[source.Relation]*definition
	temporaries map[temporary]*definition
	// loads holds each relation's latest write from a temporary table, with its time.
	loads map[source.Relation]load
	// builds counts the statements that defined each relation, and targets those of each dbt target.
	builds  map[source.Relation]int
	targets map[string]int
	// known holds the relations that a bare name may stand for.
	known map[source.Relation]bool
}

type load struct {
	at   time.Time
	from []temporary
}

// Project implements source.Manifest.
func (m *Manifest) Project(ctx context.Context) (*source.Project, error) {
	in := &inference{
		definitions: map[source.Relation]*definition{}, temporaries: map[temporary]*definition{}, loads: map[source.Relation]load{},
		builds: map[source.Relation]int{}, targets: map[string]int{}, known: map[source.Relation]bool{},
	}
	for s, err := range m.log.Statements(ctx, source.Window{}) {
		if err != nil {
			return nil, err
		}
		if s.Status == source.Success && s.Type != source.Select {
			in.add(&s)
		}
	}
	in.foldBatches()
	return in.project(), nil
}

func (in *inference) add(s *source.Statement) {
	text := in.summarizer.Summarize(strings.Clone(s.Text))
	qualify := func(n sqltext.Name) source.Relation {
		return source.Relation{Database: cmp.Or(n.Database, s.Database), Schema: n.Schema, Name: n.Name}
	}
	d, target := &definition{at: s.Start, materialized: source.AsTable, lateBinding: text.LateBinding}, qualify(text.Target)
	d.comment, _ = redshiftquirks.ParseComment(s.Text)
	for _, ref := range text.Reads {
		d.reads = append(d.reads, qualify(ref.Name))
	}
	complete := !s.TextCut && !text.Broken && text.Verb != sqltext.Other
	for _, segment := range s.Segments {
		for _, step := range segment.Steps {
			switch r := qualify(sqltext.Name(step.Relation)); {
			case r.Name == "" || redshiftquirks.IsPlannerTable(r.Name):
			case step.Kind == source.InsertStep && target.Schema == "" && !text.Temporary:
				target = r
			case step.Kind == source.ScanStep:
				in.known[r] = true
				if !complete {
					d.reads = append(d.reads, r)
				}
			}
		}
	}
	if complete && text.QueryPos > 0 {
		d.sql = sqltext.Body(s.Text[text.QueryPos:])
		if d.lateBinding {
			ts := sqltext.Lex(d.sql)
			d.sql = d.sql[:ts.At(ts.Index("with", "no", "schema")).Pos]
		}
	}
	working := redshiftquirks.ParseWorkingName(target.Name)
	switch verb := text.Verb; {
	case verb == sqltext.CreateView:
		d.materialized = source.AsView
	case verb == sqltext.CreateMaterializedView:
		d.materialized = source.AsMaterializedView
	case verb == sqltext.CreateTableAs, s.Type == source.CTAS, s.Type == source.Insert && working.Role != redshiftquirks.Final:
	default:
		if s.Type == source.Insert || s.Type == source.Merge {
			in.addLoad(target, s, d.reads)
		}
		return
	}
	if target.Schema == "" {
		in.temporaries[temporary{s.Session, target.Name}] = later(in.temporaries[temporary{s.Session, target.Name}], d)
		return
	}
	target.Name = working.Base
	in.definitions[target] = later(in.definitions[target], d)
	in.builds[target]++
	in.targets[d.comment.Target]++
}

func later(old, d *definition) *definition {
	if old != nil && old.at.After(d.at) {
		return old
	}
	return d
}

func (in *inference) addLoad(target source.Relation, s *source.Statement, reads []source.Relation) {
	l := load{at: s.Start}
	for _, r := range reads {
		if r.Schema == "" {
			l.from = append(l.from, temporary{s.Session, r.Name})
		}
	}
	if l.from != nil && target.Schema != "" && l.at.After(in.loads[target].at) {
		in.loads[target] = l
	}
}

// foldBatches makes a relation incremental when it is loaded from a temporary table, whose definition becomes its own.
func (in *inference) foldBatches() {
	for target, l := range in.loads {
		for _, from := range l.from {
			if batch := in.temporaries[from]; batch != nil {
				d := *batch
				d.materialized, in.definitions[target] = source.AsIncremental, &d
				in.builds[target]++
			}
		}
	}
}

// production keeps one relation of each dbt node, as development and CI build the same nodes elsewhere:
// that of the busiest target, or else the one built most often.
func (in *inference) production() map[source.Relation]source.NodeID {
	names := slices.SortedFunc(maps.Keys(in.definitions), func(a, b source.Relation) int {
		return cmp.Or(cmp.Compare(in.targets[in.definitions[b].comment.Target], in.targets[in.definitions[a].comment.Target]), cmp.Compare(in.builds[b], in.builds[a]), a.Compare(b))
	})
	ids, taken := map[source.Relation]source.NodeID{}, map[string]bool{}
	for _, name := range names {
		id := in.definitions[name].comment.NodeID
		if !strings.HasPrefix(id, "model.") && !strings.HasPrefix(id, "snapshot.") {
			id = "model.inferred." + name.String()
		}
		if !taken[id] {
			ids[name], taken[id] = source.NodeID(id), true
		}
	}
	return ids
}

func (in *inference) project() *source.Project {
	p := &source.Project{Warnings: []source.Warning{source.Warnf(source.InferredLineage,
		"there is no manifest, so the lineage was inferred from the log. Ephemerals, custom materializations, tests and config cannot be seen, and no incremental config is ready.")}}
	ids, sources := in.production(), map[source.Relation]bool{}
	bare := map[string][]source.Relation{}
	for name := range ids {
		in.known[name] = true
	}
	for name := range in.known {
		if name.Schema != "" {
			bare[name.Name] = append(bare[name.Name], name)
		}
	}
	// A relation's definitions at different times can form a cycle, so an edge that would close one is dropped.
	const visiting, done = 1, 2
	state := map[source.Relation]int{}
	var visit func(name source.Relation)
	visit = func(name source.Relation) {
		state[name] = visiting
		d, parts := in.definitions[name], strings.SplitN(string(ids[name]), ".", 3)
		n := source.Node{ID: ids[name], Name: name.Name, Relation: name, Materialized: d.materialized, Config: source.ModelConfig{LateBinding: d.lateBinding}}
		if d.comment.NodeID == string(n.ID) && len(parts) == 3 {
			n.Package, n.Name = parts[1], parts[2]
		}
		if parts[0] == "snapshot" {
			n.Kind, n.Materialized = source.Snapshot, ""
		} else if d.materialized == source.AsView {
			n.SQL = d.sql
		}
		for _, r := range d.reads {
			if r.Schema == "" && len(bare[r.Name]) == 1 {
				r = bare[r.Name][0]
			}
			if _, built := ids[r]; !built && r.Schema != "" {
				sources[r], n.Parents = true, append(n.Parents, sourceID(r))
			} else if built && state[r] != visiting {
				n.Parents = append(n.Parents, ids[r])
				if state[r] != done {
					visit(r)
				}
			}
		}
		slices.Sort(n.Parents)
		n.Parents = slices.Compact(n.Parents)
		state[name], p.Nodes = done, append(p.Nodes, n)
	}
	for _, name := range slices.SortedFunc(maps.Keys(ids), source.Relation.Compare) {
		if state[name] == 0 {
			visit(name)
		}
	}
	for _, name := range slices.SortedFunc(maps.Keys(sources), source.Relation.Compare) {
		p.Nodes = append(p.Nodes, source.Node{ID: sourceID(name), Kind: source.Source, Name: name.Name, Relation: name})
	}
	return p
}

func sourceID(name source.Relation) source.NodeID {
	return source.NodeID("source.inferred." + name.String())
}
