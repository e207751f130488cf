package proof

import (
	"fmt"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/source"
)

// stored is a relation at which the rules stop.
type stored struct {
	*source.Table
	// node is nil when the project does not know the relation.
	node  *source.Node
	usage *lineage.RelationUsage
	// static says that it is taken never to be written, and opaque that it has already failed the proof.
	static, opaque bool
}

type storedColumn struct {
	table *stored
	name  string
}

func (t *stored) String() string {
	return source.Relation{Schema: t.Relation.Schema, Name: t.Relation.Name}.String()
}

func (c storedColumn) String() string { return c.table.String() + "." + c.name }

func (c storedColumn) described() source.Column {
	column, _ := source.FindColumn(c.table.Columns, c.name)
	return column
}

// nodeOf returns the node that builds named rows, or else declares them, or nil.
func (p *Prover) nodeOf(r *sqlbind.Rows) *source.Node {
	if r.Parent != nil && r.Parent.Node.Kind != source.Source {
		return r.Parent.Node
	}
	if owner := p.graph.Owner(r.Table.Relation); owner != nil || r.Parent == nil {
		return owner
	}
	return r.Parent.Node
}

// seesThrough reports whether named rows are just what a parent's SQL gives. A table holds that for
// an earlier moment, which is no different to the proof.
func (p *Prover) seesThrough(r *sqlbind.Rows) bool {
	return r.Parent != nil && (r.Parent.Node.Inlined() || r.Parent.Node.Is(source.AsTable) || p.hasReadableFilter(r.Parent))
}

// hasReadableFilter reports whether a model is incremental, with a filter that the rules can pass over. If it is exact,
// it holds what the rest of its SQL gives, as a table does. That it is exact becomes a premise.
func (p *Prover) hasReadableFilter(m *sqlbind.Model) bool {
	u := p.inUseOf(m)
	return u != nil && u.problem == nil && u.conditions != nil && m.Node.Config.Strategy != microbatch
}

func (p *Prover) storedOf(r *sqlbind.Rows) *stored {
	name := r.Table.Relation
	if p.tables[name] == nil {
		t := &stored{Table: r.Table, node: p.nodeOf(r), usage: p.usage.Relation(name)}
		code, _ := opacity(t)
		t.opaque = code != ""
		t.static = !t.opaque && p.whyNotStatic(t) == ""
		p.tables[name] = t
	}
	return p.tables[name]
}

// opacity says why we cannot tell how a relation's rows change, or returns "".
func opacity(t *stored) (code source.Code, detail string) {
	n := t.node
	switch {
	case n != nil && n.Kind == source.Snapshot:
		return "upstream_snapshot", fmt.Sprintf("It reads %s.", n.Name)
	case n != nil && n.Is(source.AsIncremental):
		return "upstream_incremental", fmt.Sprintf("%s has no filter that can be read, or is a microbatch model.", n.Name)
	case n != nil && (n.Inlined() || n.Is(source.AsTable)):
		return "no_rule", fmt.Sprintf("It reads the model %s, whose SQL cannot be followed unless it is read and named with ref().", n.Name)
	case n != nil && (n.Kind == source.Model || n.Kind == source.Stub):
		return "no_rule", fmt.Sprintf("It reads %s, and we cannot tell how that is built.", n.Name)
	case t.Kind == source.View:
		return "source_view", fmt.Sprintf("It reads %s.", t)
	case t.Kind == source.ExternalTable || n != nil && n.External:
		return "writes_unseen", fmt.Sprintf("%s is an external table, whose files can change with no statement.", t)
	}
	return "", ""
}

func (p *Prover) namedRows(r *sqlbind.Rows) (facts rowFacts) {
	at := site{r.Model, r.Pos}
	if p.seesThrough(r) {
		facts = *p.modelRows(r.Parent)
		if r.Behind() == nil {
			facts.feeds = []feed{{table: p.storedOf(r), site: at}}
		}
		if !r.Parent.Node.Inlined() {
			p.throughTable(&facts, r.Parent)
		}
		return facts
	}
	t := p.storedOf(r)
	if code, detail := opacity(t); code != "" {
		facts.fail(failure{code: code, site: at, detail: detail})
	}
	if t.static {
		facts.lookups = []*stored{t}
	} else {
		facts.feeds = []feed{{table: t, site: at}}
	}
	return facts
}

func (p *Prover) namedColumn(c *sqlbind.Column) *valueFacts {
	if behind := c.Behind(); behind != nil && p.seesThrough(c.Of) {
		value := *p.columnOf(behind)
		if !c.Of.Parent.Node.Inlined() {
			value.debts = blameTable(value.debts, c.Of.Parent)
		}
		return &value
	}
	t := p.storedOf(c.Of)
	if t.static {
		return &valueFacts{}
	}
	column := storedColumn{t, c.Name}
	return &valueFacts{reads: []storedColumn{column}, stamps: []stamp{{column: column}}, plain: &column}
}

// throughTable adds what it means that rows are stored by a table model on their way.
func (p *Prover) throughTable(facts *rowFacts, table *sqlbind.Model) {
	facts.debts = blameTable(facts.debts, table)
	usage := p.usage.Relation(table.Node.Relation)
	isEdited := usage.DML.Total() > 0 || usage.Overwrites.Truncates > 0
	if table.Node.Is(source.AsIncremental) {
		isEdited = usage.ExternalDML.Total() > 0 || usage.Overwrites.Truncates > 0
		facts.incrementals = merge(facts.incrementals, []*sqlbind.Model{table})
	}
	if isEdited || !HooksOnlyGrant(table.Node.Config) {
		facts.fail(failure{code: "upstream_rebuild", site: site{table, nowhere}, detail: "A hook or another job may change its rows after each build."})
	}
	facts.feeds = slices.Clone(facts.feeds)
	for i := range facts.feeds {
		facts.feeds[i].delay = min(facts.feeds[i].delay+p.longestPause(usage), forever)
	}
}

// blameTable turns the failures in and above a table model into one. They do not stop the model below
// from being incremental, but they do make its input change in ways that we cannot follow.
func blameTable(d debts, table *sqlbind.Model) debts {
	failures := d.failures
	d.failures = nil
	code := source.Code("upstream_rebuild")
	if table.Node.Is(source.AsIncremental) {
		code = "upstream_incremental"
	}
	for _, f := range failures {
		if f.code != "upstream_rebuild" && f.code != "upstream_incremental" {
			f = failure{code: code, site: site{table, nowhere}, detail: fmt.Sprintf("The cause is %s, in %s.", f.code, f.model.Node.Name)}
		}
		d.fail(f)
	}
	return d
}

// forever is longer than any lookback, and can be added to itself.
const forever = 100 * 365 * 24 * time.Hour

// longestPause is the longest time for which the log shows no write to a relation.
func (p *Prover) longestPause(usage *lineage.RelationUsage) time.Duration {
	if len(usage.Writes) < 2 {
		return forever
	}
	last := usage.Writes[0]
	longest := last.Sub(p.usage.First)
	for _, at := range usage.Writes {
		longest = max(longest, at.Sub(last))
		last = at
	}
	return max(longest, p.usage.Last.Sub(last))
}
