// Package audit judges a model that is incremental already, with the rules of slicing.
//
// The conditions that pick a run's rows are set aside, which leaves the operators of a full build. The model is then
// sound if four things hold: each filter passes the rows that any change affects; no filter splits what an operator
// above it needs whole; the key replaces just what a run computes; and no key ever leaves the result.
package audit

import (
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/internal/slicing"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/source"
)

// Subject is a model with the evidence on it.
type Subject struct {
	*Reading
	// Own is the model's table, and ForeignWrites counts the log's writes to it by other jobs.
	Own           *evidence.Stored
	ForeignWrites int64
	// FilterColumn is the one that the user has named, and DeclaresKey says that they have named the model's key.
	FilterColumn              string
	DeclaresKey, KeyIsCounted bool
	Project
}

// Project answers for the rest of the project.
type Project interface {
	Stored(*rel.Scan) *evidence.Stored
	// ReadingOf is for an incremental parent.
	ReadingOf(*source.Node) *Reading
	AuditColumns(*rel.Query) []string
	// Parent judges whether a parent holds just what its SQL gives.
	Parent(*source.Node) evidence.Premise
}

// Findings is what an audit finds.
type Findings struct {
	Premises []evidence.Premise
	// Inputs holds each input that a run filters, and LookbackDays the longest way back.
	Inputs       []Filtered
	LookbackDays float64
	AuditColumns []string
	// Columns names those of a full build.
	Columns []string
	// Questions holds the stored columns that a probe could tell more of.
	Questions []Question
}

// Filtered is an input that a run filters.
type Filtered struct {
	// Node is nil for a relation that the SQL names without ref() or source().
	Node *source.Node
	// Time is the value by which recent rows are found, or nil. ByKey says that all the rows of some keys are read.
	Time  *rel.Expr
	ByKey bool
}

// Question is a stored column. LoadTime names a better one beside it, or is empty.
type Question struct {
	Relation         source.Relation
	Column, LoadTime string
}

type auditor struct {
	Subject
	query *rel.Query
	tree  *tree
	hooks deletions
	// key holds the values of the keyNames. needsWholeKeys says that they are not unique.
	key            []*rel.Expr
	keyNames       []string
	needsWholeKeys bool
	// incrementals holds the tables of the model and of its incremental parents, which their SQL may read.
	incrementals []source.Relation
	// conditionsOn and ownJoins hold what is done with each scan of such a table.
	conditionsOn map[rel.Operator][]*rel.Expr
	ownJoins     map[rel.Operator]*rel.Join
	signatures   map[*rel.Expr]signature
	// searchedFor gives, for a scan in a search that is being judged, the scan whose changed rows it must find.
	searchedFor map[*rel.Scan]*rel.Scan
	found       Findings
}

// Audit judges a model.
func Audit(s Subject) Findings {
	if s.Problem != nil {
		return Findings{Premises: []evidence.Premise{*s.Problem}}
	}
	a := &auditor{
		Subject: s, keyNames: KeyOf(s.Run.Node.Config), incrementals: []source.Relation{s.Run.Node.Relation},
		conditionsOn: map[rel.Operator][]*rel.Expr{}, ownJoins: map[rel.Operator]*rel.Join{}, signatures: map[*rel.Expr]signature{},
		searchedFor: map[*rel.Scan]*rel.Scan{},
	}
	if !a.start() {
		return a.found
	}
	a.hooks = a.readDeletions()
	if a.key == nil {
		a.checkAppend()
	} else {
		a.checkKey()
	}
	a.checkWholeGroups()
	a.checkChangesSeen()
	a.checkResultLasts()
	a.checkOutside()
	a.checkBranches()
	a.checkParents()
	a.checkWriters()
	a.listInputs()
	return a.found
}

// start lowers the run's SQL, and reports whether all of it is understood.
func (a *auditor) start() bool {
	q, unsupported := a.lower(a.Run)
	if unsupported != nil {
		a.add(evidence.Readable, evidence.OddFilter, unsupported.Pos, string(unsupported.Construct))
		return false
	}
	a.query, a.found.AuditColumns = q, a.AuditColumns(q)
	for _, column := range q.Columns {
		a.found.Columns = append(a.found.Columns, column.Name)
	}
	a.index(q.Root)
	a.tree = a.treeOf(q.Root)
	for _, condition := range a.tree.odd {
		a.add(evidence.Readable, evidence.OddFilter, condition.Pos, "this condition")
	}
	var results []*rel.Expr
	for _, column := range q.Columns {
		results = append(results, rel.Reference(column))
	}
	isOwnColumn := func(c *rel.Column) bool {
		scan, isScan := c.Of.(*rel.Scan)
		return isScan && a.isOwn(scan)
	}
	if slices.ContainsFunc(a.tree.scans, a.isOwn) || slices.ContainsFunc(slicing.Reads(results...), isOwnColumn) || a.joinsOwnRows() {
		a.add(evidence.Readable, evidence.OddFilter, 0, "rows that are computed from the model's own table")
	}
	for _, name := range a.keyNames {
		if column := q.Column(name); column == nil {
			a.add(evidence.Readable, evidence.OddFilter, 0, "the key "+name+", which is no column of the SQL that we can find")
		} else {
			a.key = append(a.key, rel.Reference(column))
		}
	}
	return a.found.Premises == nil
}

// joinsOwnRows reports whether a join to the model's own table may drop or repeat rows. One to its watermark, or one for an anti-join, does not.
func (a *auditor) joinsOwnRows() bool {
	for scan, join := range a.ownJoins {
		isAntiJoin := slices.ContainsFunc(a.tree.filters, func(f *filter) bool { return f.has(unseen) && a.tree.isUnder(join, f.at) })
		isOneRow := slices.ContainsFunc(join.Inputs(), func(side rel.Operator) bool {
			fold := foldIn(side)
			return fold != nil && len(fold.Keys) == 0 && slices.Contains(rel.Scans(side), scan.(*rel.Scan))
		})
		if _, isInTree := a.tree.above[join]; isInTree && !isAntiJoin && !isOneRow {
			return true
		}
	}
	return false
}

func (a *auditor) lower(m *sqlbind.Model) (*rel.Query, *rel.Unsupported) {
	rows, err := m.Rows()
	if err != nil {
		return nil, &rel.Unsupported{Construct: "the SQL of a full build"}
	}
	setAside := func(rows *sqlbind.Rows, condition *sqlbind.Expr) bool {
		switch n := rows.Model.Node; {
		case isCeiling(condition):
			return true
		case rows.Model == a.Run:
			return a.picksRun(condition)
		case rows.Model == m || !n.Is(source.AsIncremental):
			return false
		default:
			parent := a.ReadingOf(n)
			return parent.Run.Node.SQL == n.SQL && parent.picksRun(condition)
		}
	}
	return rel.LowerWith(rows, rel.Options{Through: a.seesThrough, SetAside: setAside})
}

func (a *auditor) seesThrough(n *source.Node) bool {
	if !n.Is(source.AsIncremental) {
		return n.Inlined() || n.Is(source.AsTable) || n.Is(source.AsSliced)
	}
	a.incrementals = append(a.incrementals, n.Relation)
	return a.ReadingOf(n).Problem == nil && n.Config.Strategy != microbatch
}

// isOwn reports whether a scan is an incremental model's look at its own table.
func (a *auditor) isOwn(scan *rel.Scan) bool {
	isIt := func(r source.Relation) bool {
		return r.Schema == scan.Table.Relation.Schema && r.Name == scan.Table.Relation.Name
	}
	return scan.Node == nil && slices.ContainsFunc(a.incrementals, isIt)
}

// index notes the conditions and joins of each such scan, also in the subqueries of what is set aside.
func (a *auditor) index(root rel.Operator) {
	rel.Walk(root, func(op rel.Operator) {
		switch op := op.(type) {
		case *rel.Join:
			if rest := a.besideOwnTable(op); rest != nil {
				other, _ := otherSide(op, rest)
				a.ownJoins[rel.Scans(other)[0]] = op
			}
		case *rel.Filter:
			if scan, isScan := op.Input.(*rel.Scan); isScan {
				a.conditionsOn[scan] = slices.DeleteFunc(slices.Concat(op.Conditions, op.Aside), func(e *rel.Expr) bool { return len(e.Args) < 2 })
			}
			rel.Inspect(op.Aside, func(e *rel.Expr) []*rel.Expr {
				if e.Subquery != nil {
					a.index(e.Subquery.Root)
				}
				return e.Args
			})
		}
	})
}

// checkBranches requires that a run and a full build differ in nothing but the filters.
func (a *auditor) checkBranches() {
	if a.Forms.RunOnly == nil {
		return
	}
	node := *a.Run.Node
	node.SQL = a.Forms.Full
	full, unsupported := a.lower(a.Run.With(&node))
	ground := evidence.OtherBranch
	if unsupported == nil && (a.signQuery(full) == a.signQuery(a.query) || a.isFullWithKeyList(full)) {
		ground = evidence.ByRules
	}
	a.add(evidence.SameBranches, ground, 0, "")
}

// isFullWithKeyList compares a build that keeps the join to its list of keys, which then lists them all.
func (a *auditor) isFullWithKeyList(full *rel.Query) bool {
	node := *a.Run.Node
	rows, _ := a.Run.Rows()
	node.SQL = without(node.SQL, a.runConditions(rows))
	unfiltered, unsupported := a.lower(a.Run.With(&node))
	return unsupported == nil && a.signQuery(unfiltered) == a.signQuery(full)
}

func (a *auditor) signQuery(q *rel.Query) signature {
	parts := []signature{a.signRows(q.Root, false)}
	for _, column := range q.Columns {
		parts = append(parts, sign(column.Name, a.sign(rel.Reference(column))))
	}
	return sign("", parts...)
}

// checkParents requires that each parent on the way holds what its SQL gives, and that no Jinja changes that SQL.
func (a *auditor) checkParents() {
	for _, op := range a.tree.operators {
		if project, ok := op.(*rel.Project); ok && project.Parent != nil {
			a.keep(a.Parent(project.Parent), a.tree.place(op, project.Pos))
		}
	}
}

// listInputs notes the filters that spare a run some work: those with no aggregate or window of the model's own beneath them.
func (a *auditor) listInputs() {
	for _, f := range a.tree.filters {
		input := Filtered{ByKey: f.has(touched)}
		if at := slices.IndexFunc(f.ways, func(w way) bool { return w.kind == recent }); at >= 0 {
			input.Time = f.ways[at].values[0]
		}
		node, isFolded := firstInput(f.rows)
		if !isFolded {
			input.Node = node
			a.found.Inputs = append(a.found.Inputs, input)
		}
	}
}

func firstInput(op rel.Operator) (n *source.Node, isFolded bool) {
	switch op := op.(type) {
	case *rel.Scan:
		return op.Node, false
	case *rel.Project:
		if op.Parent != nil {
			return op.Parent, false
		}
	}
	if folds(op) || len(op.Inputs()) == 0 {
		return nil, true
	}
	return firstInput(op.Inputs()[0])
}

func (a *auditor) premise(claim evidence.Claim, ground evidence.Ground) evidence.Premise {
	return evidence.Premise{Claim: claim, Relation: a.Run.Node.Relation, Ground: ground}
}

func (a *auditor) add(claim evidence.Claim, ground evidence.Ground, pos int32, name string) {
	p := a.premise(claim, ground)
	p.Name = name
	a.keep(p, pos)
}

// keep adds a premise, unless the same is there. One that fails takes the place of one of its kind that holds.
func (a *auditor) keep(p evidence.Premise, pos int32) {
	p.Pos = pos
	for i, known := range a.found.Premises {
		isOfItsKind := known.Claim == p.Claim && (known.Ground == evidence.ByRules && known.Columns == nil ||
			known.Relation == p.Relation && slices.Equal(known.Columns, p.Columns))
		switch {
		case !isOfItsKind:
		case p.Holds() || known.Ground == p.Ground:
			return
		case known.Holds():
			a.found.Premises[i] = p
			return
		}
	}
	a.found.Premises = append(a.found.Premises, p)
}

func (a *auditor) has(ground evidence.Ground) bool {
	return slices.ContainsFunc(a.found.Premises, func(p evidence.Premise) bool { return p.Ground == ground })
}

func (a *auditor) ask(table *evidence.Stored, column string) {
	q := Question{Relation: table.Relation, Column: column, LoadTime: table.LoadTimeBeside(column)}
	if !slices.Contains(a.found.Questions, q) {
		a.found.Questions = append(a.found.Questions, q)
	}
}

// ownPlace returns the place of an obstacle if it lies in the model's own SQL, and 0 if it lies in a parent's.
func (a *auditor) ownPlace(o slicing.Obstacle) int32 {
	sql := a.Run.Node.SQL
	if int(o.Pos) < len(sql) && strings.HasPrefix(strings.ToLower(sql[o.Pos:]), o.Name) {
		return o.Pos
	}
	return 0
}

func namesOf(columns []*rel.Column) (names []string) {
	for _, column := range columns {
		names = append(names, column.Name)
	}
	return names
}
