// Package proof shows when an incremental config leaves the same rows as a full refresh.
//
// A run finds what the cursors show as touched, computes those rows, and replaces the table's rows that
// have their keys. The filter goes on the model's inputs ([Prover.ProveInputs]) or, failing that, on its
// result ([Prover.Prove]). Either is exact if every change is seen, and no key ever leaves the result.
//
// The proof has two halves. The rules read the SQL, from the stored tables up, and work out which stored
// columns each value comes from, and which ones must never change. The premises then weigh the evidence
// on those tables. SQL that no rule covers is a failure.
package proof

import (
	"cmp"
	"slices"
	"sync"

	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/source"
)

// Claim is a config for one model, with the evidence that belongs to that model alone.
type Claim struct {
	Model        *sqlbind.Model
	Filter       string
	Key          []string
	LookbackDays int
	// UserFilter and UserKey say that the user chose the column, and so vouches for it.
	UserFilter, UserKey bool
	// KeyIsUnique says that the Key is proven so, and NotNull lists the model's columns that are known to hold no NULL.
	KeyIsUnique bool
	NotNull     []string
	// IsRehearsed says that a run with this key has matched a rebuild.
	IsRehearsed bool
	// IsInUse marks a model that is incremental already. LacksRowCounts says that no builds show its size.
	IsInUse, LacksRowCounts bool
	Evidence
}

// Evidence is what is known of the stored tables, besides the catalog and the log.
type Evidence struct {
	Names Names
	// Days is how many the log covers.
	Days float64
	// Upstream stands for the log's writes to every input, when the Prover has no log.
	Upstream  lineage.DML
	Counts    []Count
	Ties      []Tie
	KeyCounts map[source.Relation][]source.KeyCount
	Declared  map[source.Relation]Declaration
}

// Declaration is what the user vouches for of a stored table.
type Declaration struct {
	AppendOnly bool
	Cursor     string
}

// Premise is something that the proof assumes. It holds when it has no Failures.
type Premise struct {
	Statement, Evidence string
	Failures            []Failure
}

// Failure is a reason why a premise is not shown to hold.
type Failure struct {
	Code  source.Code
	Model *source.Node
	// Line is in that model's compiled SQL, or 0. Detail is a sentence, or empty.
	Line   int
	Detail string
	// IsShown says that the evidence speaks against the premise, and is not merely missing.
	IsShown bool
}

// Prover proves claims about the models of one project, and remembers what it derives of each.
// It is safe for concurrent use.
type Prover struct {
	graph *lineage.Graph
	usage *lineage.Usage
	// alone says that there is no project, so that the caller answers for the relations that the SQL names.
	alone bool
	// showsLoaders says that the log holds a write to some source, and so can show that another has none.
	showsLoaders bool
	guards       func() map[string]bool

	mu       sync.Mutex
	tables   map[source.Relation]*stored
	rows     map[*sqlbind.Rows]*rowFacts
	values   map[*sqlbind.Column]*valueFacts
	offsets  map[*sqlbind.Input]int
	padding  map[*sqlbind.OuterJoin]*valueFacts
	code     map[*sqlbind.Model]codeFacts
	inUse    map[*sqlbind.Model]*inUse
	rankings map[*sqlbind.Rows]*ranking
	// keepsOne marks the windows of the rankings that keep one row.
	keepsOne map[*sqlbind.Expr]bool
	paths    map[*sqlbind.Rows]map[*sqlbind.Rows]int
	windows  map[*sqlbind.Rows][]*sqlbind.Expr
	results  map[*sqlbind.Model]*result
}

// New makes a Prover for a project. With a nil graph and usage it reads SQL alone.
func New(g *lineage.Graph, u *lineage.Usage) *Prover {
	p := &Prover{
		graph: cmp.Or(g, &lineage.Graph{}), usage: cmp.Or(u, &lineage.Usage{}), alone: g == nil,
		tables: map[source.Relation]*stored{}, rows: map[*sqlbind.Rows]*rowFacts{}, values: map[*sqlbind.Column]*valueFacts{},
		offsets: map[*sqlbind.Input]int{}, padding: map[*sqlbind.OuterJoin]*valueFacts{}, code: map[*sqlbind.Model]codeFacts{},
		inUse: map[*sqlbind.Model]*inUse{}, rankings: map[*sqlbind.Rows]*ranking{}, keepsOne: map[*sqlbind.Expr]bool{},
		results: map[*sqlbind.Model]*result{}, paths: map[*sqlbind.Rows]map[*sqlbind.Rows]int{}, windows: map[*sqlbind.Rows][]*sqlbind.Expr{},
	}
	p.guards = sync.OnceValue(func() map[string]bool { return guardsOf(p.graph.Project()) })
	p.showsLoaders = slices.ContainsFunc(p.graph.Nodes(), func(n *source.Node) bool {
		return p.graph.Owner(n.Relation) == n && n.Kind == source.Source && len(p.usage.Relation(n.Relation).Writes) > 0
	})
	return p
}

// argument is a claim with what the rules derived for it.
type argument struct {
	Claim
	prover *Prover
	result *sqlbind.Rows
	// rows includes the debts of every output column but the audit columns.
	rows    rowFacts
	outputs []output
	filter  valueFacts
	key     []*valueFacts
	// allNeeds is those of the rows before any is lifted, and asked the ties that the premises have looked for.
	allNeeds []need
	asked    []Tie
	// askedOfParents holds the columns that the audits of incremental parents would have counted.
	askedOfParents []Cursor
	// idleUpdates marks the tables whose updates set no column that the model uses. Only an audit looks for them.
	idleUpdates map[*stored]bool
}

// result is what the rules derive of a model as a whole.
type result struct {
	rows    rowFacts
	outputs []output
	audit   []string
}

func (p *Prover) resultOf(m *sqlbind.Model) *result {
	if known := p.results[m]; known != nil {
		return known
	}
	whole := &result{rows: *p.modelRows(m)}
	if rows, err := m.Rows(); err == nil {
		whole.outputs = p.outputsOf(rows)
	}
	for _, o := range whole.outputs {
		if p.isAudit(m, o.column) {
			whole.audit = append(whole.audit, o.column.Name)
		} else {
			whole.rows.owe(o.debts)
		}
	}
	p.results[m] = whole
	return whole
}

// AuditColumns returns the model's audit columns.
func (p *Prover) AuditColumns(m *sqlbind.Model) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.resultOf(m).audit
}

// argue applies the rules. Nothing that it derives is changed later, so the premises need no lock.
func (p *Prover) argue(c Claim) *argument {
	a := &argument{Claim: c, prover: p}
	a.result, _ = c.Model.Rows()
	p.mu.Lock()
	defer p.mu.Unlock()
	whole := p.resultOf(c.Model)
	a.rows, a.outputs, a.allNeeds = whole.rows, whole.outputs, whole.rows.needs
	if a.result == nil {
		return a
	}
	if c.Filter != "" {
		a.filter = *a.output(c.Filter)
	}
	for _, name := range c.Key {
		a.key = append(a.key, a.output(name))
	}
	return a
}

// Prove lists the premises of a claim whose filter is on the model's result, and the ties that a probe could count for them.
func (p *Prover) Prove(c Claim) ([]Premise, []Tie) {
	a := p.argue(c)
	premises := []Premise{a.rowByRow(), a.sameSQL()}
	if a.result == nil {
		return premises, nil
	}
	premises = slices.Concat(premises, a.cursorPremises(), a.fixedKey(a.identifiesRow), a.inputPremises())
	return premises, a.asked
}

// inputPremises are those on the stored tables that hold wherever the filter is.
func (a *argument) inputPremises() []Premise {
	return slices.Concat(a.noRowLeaves(), a.fixedColumns(), a.tiePremises(), a.lookupPremises(), a.parentPremises())
}

// Inspect returns the failures that the SQL shows by itself, whatever the evidence.
func (p *Prover) Inspect(model *sqlbind.Model, filter string) []Failure {
	a := p.argue(Claim{Model: model, Filter: filter})
	failures := a.rowByRow().Failures
	for i, f := range a.rows.feeds {
		isTracked := len(a.stampsOf(i)) > 0
		switch {
		case !isTracked && (f.grouped != nil || f.joined != nil):
			failures = append(failures, a.untracked(f).public())
		case i > 0 && f.joined == nil && !a.rows.has("set_difference"):
			failures = append(failures, failure{code: "union", site: f.site}.public())
		case f.grouped != nil && !a.filter.shifts:
			failures = append(failures, failure{code: "bucketed_aggregate", site: *f.grouped}.public())
		}
	}
	for _, need := range a.rows.needs {
		if soundsMutable(need.column.name) {
			failures = append(failures, failure{code: need.code, site: need.site}.public())
		}
	}
	return failures
}

// Changing returns those of some output columns whose value the SQL or the log shows to change for a row.
func (p *Prover) Changing(c Claim, columns []string) (changing []string) {
	c.Key = columns
	a := p.argue(c)
	for i, value := range a.key {
		if a.changes(value) {
			changing = append(changing, columns[i])
		}
	}
	return changing
}
