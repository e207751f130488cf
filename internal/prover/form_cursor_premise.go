package prover

import (
	"cmp"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/internal/slicing"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/source"
)

// cursorKey is a unique_key, with the premises that only it has.
type cursorKey struct {
	columns []string
	// touched is the key in the columns of the input, if a run must read all the rows of each recent key.
	touched  *rel.Expr
	isUnique bool
	// isStamp says that the key is the load time itself, and isOfLatest that a parent keeps the latest rows of each key.
	isStamp, isOfLatest bool
	premises            []evidence.Premise
}

// keys lists the cheapest first: a unique key, the load time itself, and a key whose rows are all read again.
func (p *cursorProof) keys() (keys []cursorKey) {
	if p.foldsInParent() {
		key := cursorKey{columns: p.latestKey(), isOfLatest: true}
		key.premises = []evidence.Premise{p.isFixed(key.columns)}
		for _, column := range key.columns {
			key.premises = append(key.premises, p.isNeverNull(column))
		}
		return []cursorKey{key}
	}
	if !p.lasting.Folds {
		for _, columns := range p.uniqueKeys() {
			keys = append(keys, cursorKey{columns: columns, isUnique: true, premises: []evidence.Premise{p.isUnique(columns), p.isFixed(columns)}})
		}
		keys = append(keys, cursorKey{columns: []string{p.newest}, isStamp: true, premises: []evidence.Premise{p.table.OnlyGrows(), p.stampIsNeverNull()}})
	}
	plan := slicing.Choose(p.own, slicing.Hints{Unique: p.Key.Columns, Allows: func(c *rel.Column) bool { return c.Name != p.newest }})
	if len(plan.Key) == 1 {
		columns := []string{plan.Key[0].Name}
		keys = append(keys, cursorKey{columns: columns, touched: plan.Uses[0].Key[0], premises: []evidence.Premise{p.isFixed(columns), p.isNeverNull(columns[0])}})
	}
	return keys
}

// latestKey returns the model's columns of a key whose latest rows, by the load time, are all that is kept. It is nil if there are none.
// A row can then only be displaced by a newer one with its key.
func (p *cursorProof) latestKey() (names []string) {
	key, time := p.lasting.Latest()
	if time == nil || time.Name != p.stamp {
		return nil
	}
	for _, stored := range key {
		at := slices.IndexFunc(p.deep.Columns, func(c *rel.Column) bool { return slicing.Passed(rel.Reference(c)) == stored })
		if at < 0 {
			return nil
		}
		names = append(names, p.deep.Columns[at].Name)
	}
	return names
}

func (p *cursorProof) uniqueKeys() (keys [][]string) {
	candidates := [][]string{p.config.For(&p.Node).Key, p.Key.Columns}
	for _, key := range p.Node.Keys {
		candidates = append(candidates, key.Columns)
	}
	isUnknown := func(name string) bool { return p.own.Column(strings.ToLower(name)) == nil }
	for _, key := range candidates {
		if len(key) > 0 && !slices.ContainsFunc(key, isUnknown) {
			keys = append(keys, key)
		}
	}
	return keys
}

// storedIn returns the stored columns that some columns of the result are computed from, and whether those just pass them on.
func (p *cursorProof) storedIn(columns []string) (stored []string, isPassed bool) {
	isPassed = true
	for _, name := range columns {
		value := rel.Reference(p.deep.Column(strings.ToLower(name)))
		isPassed = isPassed && slicing.Passed(value) != nil
		stored = append(stored, namesOf(slicing.Reads(value))...)
	}
	return stored, isPassed
}

func namesOf(columns []*rel.Column) (names []string) {
	for _, column := range columns {
		names = append(names, column.Name)
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

func (p *cursorProof) isUnique(columns []string) evidence.Premise {
	own := p.Table.own(p.config).Unique(columns)
	if stored, isPassed := p.storedIn(columns); isPassed && own.Ground.Verdict == evidence.Missing {
		if ofInput := p.table.Unique(stored); ofInput.Holds() {
			return ofInput
		}
	}
	if own.Ground.Verdict == evidence.Missing && evidence.SameColumns(p.config.For(&p.Node).Key, columns) {
		own.Ground = evidence.Declared
	}
	return own
}

func (p *cursorProof) isFixed(columns []string) evidence.Premise {
	stored, _ := p.storedIn(columns)
	fixed := p.table.Fixed(stored)
	if fixed.Ground.Verdict == evidence.Missing && evidence.SameColumns(p.config.For(&p.Node).Key, columns) {
		fixed.Ground = evidence.Declared
	}
	return fixed
}

func (p *cursorProof) isNeverNull(column string) evidence.Premise {
	own := p.Table.own(p.config).NotNull(column)
	if stored := slicing.NullWith(rel.Reference(p.deep.Column(column))); stored != nil && own.Ground.Verdict == evidence.Missing {
		return p.table.NotNull(stored.Name)
	}
	return own
}

func (p *cursorProof) stampIsNeverNull() evidence.Premise {
	premise := p.table.NotNull(p.stamp)
	if premise.Ground.Verdict == evidence.Missing && p.table.RoleOf(p.stamp) <= evidence.LoadTime {
		premise.Ground = evidence.NamedAsLoad
	}
	return premise
}

// premises are those that hold for any key.
func (p *cursorProof) premises(r *reading) []evidence.Premise {
	premises := []evidence.Premise{p.table.Moves(p.stamp), p.keepsRows()}
	if filtered := namesOf(p.lasting.Filtered); filtered != nil {
		fixed := p.table.Fixed(filtered)
		if fixed.Ground == evidence.IsSet {
			fixed.Ground.Hazard = codes.MutableFilter
		}
		premises = append(premises, fixed)
	}
	code := r.code
	if len(code.RunColumns) > len(r.byJinja) {
		code.Clock = cmp.Or(code.Clock, "run_started_at")
	}
	steady := code.Steady(p.Node.Relation)
	for _, parent := range p.parents {
		if steady.Holds() && !parent.Parent.Is(source.AsEphemeral) {
			steady = p.parentIsSteady(parent.Parent)
		}
	}
	return slices.Concat(p.sharedPremises(incremental.ByCursor), premises, []evidence.Premise{steady, evidence.SuitsIncremental(&p.Node, r.code, p.Installed)})
}

func (p *cursorProof) parentIsSteady(n *source.Node) evidence.Premise {
	writer := evidence.SoleWriter(n, p.Definition.usage.Relation(n.Relation).ExternalDML.Total())
	mayLag := n.Config.Slices != nil && slices.ContainsFunc(n.Config.Slices.Inputs, func(input source.SliceInput) bool { return input.Unwatched })
	if !writer.Holds() || mayLag {
		writer.Ground = evidence.ParentIsEdited
		return writer
	}
	code := evidence.CodeOf(n)
	isRead := func(name string) bool { return slices.Contains(p.passedBy(n), name) }
	if slices.ContainsFunc(code.RunColumns, isRead) {
		code.Clock = cmp.Or(code.Clock, "run_started_at")
	}
	return code.Steady(n.Relation)
}

// passedBy returns the columns of a parent that the model depends on.
func (p *cursorProof) passedBy(n *source.Node) (names []string) {
	var values []*rel.Expr
	for _, column := range p.deep.Columns {
		values = append(values, rel.Reference(column))
	}
	rel.Walk(p.deep.Root, func(op rel.Operator) { values = append(values, rel.Decides(op)...) })
	rel.Inspect(values, func(e *rel.Expr) []*rel.Expr {
		if parentOf(e.Column) == n {
			names = append(names, e.Column.Name)
		}
		return e.Operands()
	})
	return names
}

// parentOf returns the parent that gives a column, which may be nil, to its reader.
func parentOf(column *rel.Column) *source.Node {
	if column == nil {
		return nil
	}
	switch of := column.Of.(type) {
	case *rel.Project:
		return of.Parent
	case *rel.Scan:
		return of.Node
	}
	return nil
}

// keepsRows also goes by the builds' row counts, which show rows leaving whoever removed them.
func (p *cursorProof) keepsRows() evidence.Premise {
	premise := p.table.KeepsRows()
	counts := p.rowCounts()
	if premise.Ground.Verdict != evidence.Against && !slices.IsSorted(counts) {
		premise.Ground, premise.Name = evidence.CountFell, p.Node.Name
	}
	return premise
}

func (t *Table) rowCounts() (counts []int64) {
	builds := slices.SortedStableFunc(slices.Values(t.Builds), func(a, b lineage.Build) int { return a.Start.Compare(b.Start) })
	for _, b := range builds {
		if b.Rows != nil && !b.Batch {
			counts = append(counts, *b.Rows)
		}
	}
	return counts
}
