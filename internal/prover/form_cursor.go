package prover

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/internal/emit"
	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/internal/slicing"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// cursorProof is the argument that dbt's own incremental is exact for a model of one input.
type cursorProof struct {
	*Table
	config incremental.Config
	// own is the model's SQL alone, and deep has that of its parents too, down to the stored table.
	own, deep *rel.Query
	lasting   *slicing.Lasting
	parents   []*rel.Project
	table     *evidence.Stored
	// newest is the model's column that carries the stored column stamp. The model's own input has that as cursor.
	newest, cursor, stamp string
}

// cursorForm finds changes by a load time. It tries each key, and returns the first form that is proven, or else the least in doubt.
func (t *Table) cursorForm(r *reading, c incremental.Config) form {
	p, why := t.newCursorProof(r, c)
	if p == nil {
		return form{hazards: []incremental.Hazard{why}}
	}
	var forms []form
	for _, key := range p.keys() {
		forms = append(forms, p.formFor(key, r))
	}
	if forms == nil {
		return form{hazards: []incremental.Hazard{newHazard(codes.NoCursorForm, &t.Node, 0, "No column of the result tells which rows belong together.")}}
	}
	order := []incremental.Readiness{incremental.Ready, incremental.Review, incremental.Blocked}
	best := slices.MinFunc(forms, func(a, b form) int {
		return cmp.Compare(slices.Index(order, t.readinessOf(a, c)), slices.Index(order, t.readinessOf(b, c)))
	})
	// Only a config whose every premise holds may say that it is exact.
	if !evidence.AllHold(best.premises) || len(r.obstacles) > 0 {
		best.spec.Why = ""
	}
	best.spec.Code, _ = best.spec.CodeOf(&t.Node) // formFor has placed the filter once already
	return best
}

// seesThrough reports whether a parent holds just what its SQL gives.
func seesThrough(n *source.Node) bool {
	return n.Inlined() || n.Is(source.AsTable) || n.Is(source.AsSliced)
}

func (t *Table) newCursorProof(r *reading, c incremental.Config) (*cursorProof, incremental.Hazard) {
	refuse := func(why string) (*cursorProof, incremental.Hazard) {
		return nil, newHazard(codes.NoCursorForm, &t.Node, 0, why)
	}
	rows, err := t.Definition.model.Rows()
	if err != nil {
		return refuse("The SQL of an ephemeral could not be read.")
	}
	own, ownProblem := rel.Lower(rows)
	deep, deepProblem := rel.LowerWith(rows, rel.Options{Through: seesThrough})
	if ownProblem != nil || deepProblem != nil {
		return refuse("The SQL of its parents could not be followed.")
	}
	lasting, obstacle := slicing.Lasts(deep)
	if obstacle != nil {
		return refuse(whyStopped(*obstacle))
	}
	p := &cursorProof{Table: t, config: c, own: own, deep: deep, lasting: lasting}
	rel.Walk(deep.Root, func(op rel.Operator) {
		if project, ok := op.(*rel.Project); ok && project.Parent != nil {
			p.parents = append(p.parents, project)
		}
	})
	dates, obstacles := slicing.Outside(deep, r.audit)
	switch {
	case len(dates) > 0 || len(obstacles) > len(r.obstacles):
		return refuse("Its rows depend on the date, or on another value that is in no input.")
	}
	scan := p.lasting.Scan
	p.table = t.stored(scan.Table, scan.Node, c)
	if !p.findStamp() {
		return refuse("The result has no column that carries a time of its input.")
	}
	if p.foldsInParent() && p.latestKey() == nil {
		return refuse("A parent's aggregate or window changes old rows, with no new load time.")
	}
	return p, incremental.Hazard{}
}

func (p *cursorProof) foldsInParent() bool {
	if p.parents == nil {
		return false
	}
	beneath, _ := slicing.Lasts(&rel.Query{Root: p.parents[0]})
	return beneath.Folds
}

// findStamp picks the column of the result that comes from the best load time. One that the user has named vouches for itself.
func (p *cursorProof) findStamp() bool {
	named := strings.ToLower(p.config.For(&p.Node).FilterColumn)
	for i, column := range p.own.Columns {
		cursor, stamp := slicing.Trails(rel.Reference(column), false), slicing.Trails(rel.Reference(p.deep.Columns[i]), true)
		isTime := cursor != nil && stamp != nil && p.isTime(p.deep.Columns[i], stamp) && p.own.Column(column.Name) == column
		if !isTime || named != "" && column.Name != named {
			continue
		}
		if p.newest == "" || p.table.RoleOf(stamp.Name) < p.table.RoleOf(p.stamp) {
			p.newest, p.cursor, p.stamp = column.Name, cursor.Name, stamp.Name
		}
	}
	if named != "" {
		p.table.Cursor = p.stamp
	}
	return p.newest != ""
}

func (p *cursorProof) isTime(column, stamp *rel.Column) bool {
	isUntyped := rel.Reference(stamp).Class() == source.OtherType
	isTimeInTable := p.hasColumn([]string{column.Name}, func(c source.Column) bool { return c.Class().IsTime() })
	return rel.Reference(column).Class().IsTime() || isUntyped && isTimeInTable
}

func (p *cursorProof) formFor(key cursorKey, r *reading) form {
	s := &incremental.Spec{
		Method: incremental.ByCursor, Strategy: incremental.DeleteInsert, Key: key.columns, Sliced: !key.isUnique, Filter: p.newest, OverlapDays: p.config.OverlapDays,
		FilterNotNull: p.table.NotNull(p.stamp).Holds() || key.isStamp, AuditColumns: r.audit,
	}
	list := strings.Join(key.columns, ", ")
	switch {
	case key.isUnique:
		s.Strategy, s.Why = p.strategy(p.config), fmt.Sprintf("every change moves %s, and a changed row keeps its %s.", p.cursor, list)
	case key.isOfLatest:
		s.Why = fmt.Sprintf("its input holds the latest row of each %s, so every change moves %s.", list, p.cursor)
	case key.touched == nil:
		s.Why = fmt.Sprintf("rows are only added, and all those of each recent %s are replaced together.", list)
	default:
		s.Why = fmt.Sprintf("every change moves %s, and all rows of each touched %s are computed again.", p.cursor, list)
	}
	p.addLayout(s)
	cursor := incremental.Cursor{Relation: p.table.Relation, Column: p.stamp, LoadTime: p.table.LoadTimeBeside(p.stamp)}
	f := form{spec: s, premises: slices.Concat(p.premises(r), key.premises), cursors: []incremental.Cursor{cursor}}
	for _, obstacle := range r.obstacles {
		f.hazards = append(f.hazards, p.Definition.hazardOf(obstacle))
	}
	f.hazards = append(f.hazards, p.cursorNotes(s)...)
	p.place(&f, key)
	// A key that nothing tests gets its test, and so its price, before it is declared too.
	isUntested := func(g evidence.Ground) bool { return g == evidence.Declared || g == evidence.Untested }
	if key.isUnique && isUntested(key.premises[0].Ground) {
		f.guards = []incremental.Guard{p.keyGuard(*s)}
	}
	return f
}

// place puts the filter on the input. Where the code hides that, the filter goes on the result, if that is as exact.
func (p *cursorProof) place(f *form, key cursorKey) {
	s, scan := f.spec, p.own.Scans[0]
	counts := p.rowCounts()
	keepsGrowing := len(counts) == 0 || counts[len(counts)-1] > counts[0]
	cursor := emit.Cursor{
		Column: p.cursor, Newest: p.newest, MayBeNull: !s.FilterNotNull, LookbackDays: s.OverlapDays,
		IsSorted: redshiftquirks.FoldName(cmp.Or(s.Sort...)) == p.newest && keepsGrowing,
	}
	if key.touched != nil {
		cursor.Key, s.Bucket = key.touched.SQL(), slicing.BucketOf(key.touched)
	}
	written := cursor.Filter(p.Definition.model, scan)
	filter := incremental.InputFilter{
		Condition: written.Condition, ByKey: key.touched != nil, Cursor: pathOf(rel.Reference(p.deep.Column(p.newest))),
		Place: incremental.Place{Ref: written.Ref, Use: written.Use, Uses: written.Uses, Offset: written.Offset, Name: written.Name, Alias: written.Alias},
	}
	if cursor.IsSorted {
		filter.RecentDays = emit.RecentDays
	}
	if scan.Node != nil {
		filter.Input = scan.Node.ID
	}
	s.Inputs = []incremental.InputFilter{filter}
	if _, err := s.CodeOf(&p.Node); err == nil {
		return
	}
	s.Inputs = nil
	hidden := newHazard(codes.HiddenRef, &p.Node, 0, "")
	if key.touched != nil || p.Node.Inlined() {
		hidden.Severity = incremental.Block
	}
	f.hazards = append(f.hazards, hidden)
}

// pathOf lists a cursor in the model's input, and then in each parent that it comes through.
func pathOf(cursor *rel.Expr) []incremental.NodeColumn {
	path := []incremental.NodeColumn{}
	rel.Inspect([]*rel.Expr{cursor}, func(e *rel.Expr) []*rel.Expr {
		if n := parentOf(e.Column); n != nil {
			path = append(path, incremental.NodeColumn{Node: n.ID, Column: e.Column.Name})
		}
		return e.Operands()
	})
	return path
}
