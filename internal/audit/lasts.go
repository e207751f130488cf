package audit

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/internal/slicing"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/source"
)

// checkResultLasts requires that no key ever leaves the result, as a run only replaces those that it computes.
func (a *auditor) checkResultLasts() {
	a.add(evidence.ResultLasts, evidence.ByRules, 0, "")
	for _, op := range a.tree.operators {
		switch op := op.(type) {
		case *rel.Scan:
			a.checkRowsStay(op)
		case *rel.Filter:
			for _, condition := range op.Conditions {
				a.checkCondition(op, condition)
			}
		case *rel.Join:
			switch op.Kind {
			case sqlast.InnerJoin:
				a.checkJoin(op)
			case sqlast.FullJoin:
				a.add(evidence.ResultLasts, evidence.MayLoseMatch, a.tree.place(op, op.Pos), "")
			}
		case *rel.Aggregate:
			a.checkGroups(op, op.Keys, op.Pos)
		case *rel.Window:
			for _, p := range op.Partitions {
				a.checkGroups(op, p.Keys, p.Pos)
			}
		case *rel.SetOperation:
			if !op.IsUnion {
				a.keep(a.premise(evidence.ResultLasts, evidence.MayLoseMatch).As(codes.SetDifference), a.tree.place(op, op.Pos))
			}
		case *rel.Opaque:
			ground := evidence.NoRuleFor
			if op.Construct == rel.Construct(sqlbind.Limit) {
				ground = evidence.IsLimited
			}
			a.add(evidence.ResultLasts, ground, a.tree.place(op, op.Pos), string(op.Construct))
		}
	}
}

func (a *auditor) checkRowsStay(scan *rel.Scan) {
	table := a.Stored(scan)
	if table.Static().Holds() {
		return
	}
	p := table.KeepsRows()
	if !p.Holds() && a.hooks.removesLostKeys(a, scan) {
		p.Ground = evidence.HookDeletes
	}
	a.keep(p, a.tree.place(scan, scan.Pos))
}

func (a *auditor) checkJoin(join *rel.Join) {
	for _, condition := range join.On {
		a.checkCondition(join, condition)
	}
}

// checkGroups requires that no row moves to another group, unless a run computes that group again too.
func (a *auditor) checkGroups(op rel.Operator, keys []*rel.Expr, pos int32) {
	isRecomputed := func(f *filter) bool {
		return !f.has(recent) && f.has(touched) && (a.tree.isUnder(f.at, op) || a.tree.isUnder(op, f.at))
	}
	if len(a.tree.filters) > 0 && !slices.ContainsFunc(a.tree.filters, isRecomputed) {
		a.requireFixed(keys, codes.ChangingGrain, a.tree.place(op, pos))
	}
}

// checkCondition requires that a row which has met a condition goes on meeting it.
func (a *auditor) checkCondition(op rel.Operator, condition *rel.Expr) {
	pos := a.tree.place(op, condition.Pos)
	switch {
	case slicing.FirstRank(condition) != nil, a.onlyRises(condition):
	case slicing.ReadsClock(condition):
		a.add(evidence.ResultLasts, evidence.AgesOut, pos, "")
	case a.testsForMatch(op, condition):
		a.add(evidence.ResultLasts, evidence.MayLoseMatch, pos, "")
	case slicing.DependsOnOthers(condition) || a.followsRanking(op):
		a.add(evidence.ResultLasts, evidence.MayFailLater, pos, "")
	default:
		a.requireFixed([]*rel.Expr{condition}, codes.MutableFilter, pos)
	}
}

// onlyRises reports whether a condition is a fixed lower bound on a time of writing, or on a count of rows that all stay.
func (a *auditor) onlyRises(condition *rel.Expr) bool {
	isLowerBound := condition.Operator() == sqlast.Greater || condition.Operator() == sqlast.AtLeast
	if !isLowerBound || slicing.Reads(condition.Args[1]) != nil || slicing.ReadsClock(condition.Args[1]) {
		return false
	}
	value := condition.Args[0].Resolved()
	if value.Function() == "count" {
		return len(slicing.Reads(value)) == 0
	}
	column := slicing.Passed(value)
	return column != nil && a.Stored(column.Of.(*rel.Scan)).RoleOf(column.Name) <= evidence.UpdateTime
}

// testsForMatch reports whether a condition looks into a subquery, or at the optional side of an outer join beneath it.
func (a *auditor) testsForMatch(op rel.Operator, condition *rel.Expr) (found bool) {
	rel.Inspect([]*rel.Expr{condition}, func(e *rel.Expr) []*rel.Expr {
		found = found || e.Subquery != nil || e.Column != nil && a.isOptional(e.Column.Of, op)
		return e.Operands()
	})
	return found
}

// isOptional reports whether an outer join between two operators can fill the lower one's columns with NULLs. A nil top is the result.
func (a *auditor) isOptional(op, top rel.Operator) bool {
	for _, above := range a.tree.path(op) {
		if above == top {
			break
		}
		if join, isJoin := above.(*rel.Join); isJoin {
			if _, isOptional := otherSide(join, op); isOptional {
				return true
			}
		}
		op = above
	}
	return false
}

// followsRanking reports whether an operator judges the rows that a window has picked. Another row may be picked later.
func (a *auditor) followsRanking(op rel.Operator) bool {
	return slices.ContainsFunc(a.tree.operators, func(other rel.Operator) bool {
		window, isWindow := other.(*rel.Window)
		return isWindow && a.tree.isUnder(other, op) && a.tree.isFirstOnly(window)
	})
}

// requireFixed adds the premise that the stored columns behind some values never change.
func (a *auditor) requireFixed(values []*rel.Expr, hazard source.Code, pos int32) {
	if slicing.DependsOnOthers(values...) {
		a.keep(a.premise(evidence.ResultLasts, evidence.DependsOnOthers).As(hazard), pos)
		return
	}
	for _, column := range slicing.Reads(values...) {
		scan, isStored := column.Of.(*rel.Scan)
		if isStored && !a.isOwn(scan) && !a.Stored(scan).Static().Holds() {
			a.keep(a.Stored(scan).FixedSoFar([]string{column.Name}).As(hazard), pos)
		}
	}
}

// requireNotNull is for values that are looked up in a list, where a NULL is never found.
func (a *auditor) requireNotNull(values []*rel.Expr, pos int32) {
	for _, value := range values {
		name := ""
		for _, column := range a.query.Columns {
			if a.sign(rel.Reference(column)) == a.sign(value) {
				name = column.Name
			}
		}
		a.keep(a.notNull(value, name), pos)
	}
}

// notNull judges a value by the stored columns that give it or, failing that, by the model's column that holds it, if any.
func (a *auditor) notNull(value *rel.Expr, held string) evidence.Premise {
	p := a.notNullInInputs(value)
	if held == "" || p.Ground.Verdict != evidence.Missing {
		return p
	}
	a.ask(a.Own, held)
	return a.Own.NotNullSoFar(held)
}

func (a *auditor) notNullInInputs(value *rel.Expr) evidence.Premise {
	p := a.premise(evidence.NeverNull, evidence.MayBeNull)
	p.Columns = namesOf(slicing.Reads(value))
	resolved := value.Resolved()
	switch column := slicing.NullWith(value); {
	case column != nil && !a.isOptional(column.Of, nil):
		table := a.Stored(column.Of.(*rel.Scan))
		if !table.NotNull(column.Name).Holds() {
			a.ask(table, column.Name)
		}
		return table.NotNullSoFar(column.Name)
	case resolved.Column != nil && resolved.Column.Branches != nil && !a.isOptional(resolved.Column.Of, nil):
		for _, branch := range resolved.Operands() {
			p = a.notNullInInputs(branch)
			if !p.Holds() {
				break
			}
		}
	case resolved.Literal() != nil && resolved.Literal().Kind != sqlast.Null:
		p.Ground = evidence.ByRules
	}
	return p
}

// checkOutside requires that no value depends on anything but the inputs. A run that computes every row renews all but the key.
func (a *auditor) checkOutside() {
	renewed := slices.Clone(a.found.AuditColumns)
	for _, column := range a.query.Columns {
		if len(a.tree.filters) == 0 && !slices.Contains(a.keyNames, column.Name) {
			renewed = append(renewed, column.Name)
		}
	}
	dates, obstacles := slicing.Outside(a.query, renewed)
	if len(dates) > 0 && !a.has(evidence.AgesOut) {
		a.add(evidence.Provable, evidence.ReadsClock, 0, dates[0].SQL)
	}
	grounds := map[slicing.Cause]evidence.Ground{
		slicing.Clock: evidence.ReadsClock, slicing.Random: evidence.IsRandom, slicing.Session: evidence.UsesSession, slicing.UnknownFunction: evidence.CallsUnknown,
	}
	for _, o := range obstacles {
		if o.Cause != slicing.Clock || !a.has(evidence.AgesOut) {
			a.add(evidence.Provable, grounds[o.Cause], a.ownPlace(o), o.Name)
		}
	}
	for _, condition := range a.tree.ceilings {
		a.checkCeiling(condition)
	}
}

// checkCeiling requires that a row is still recent when the clock lets it in.
func (a *auditor) checkCeiling(condition *rel.Expr) {
	value, bound := ceilingOf(condition)
	c, isCutoff := a.readCutoff(bound)
	isAhead := isCutoff && c.lookback+unitLengths[c.unit] <= 0
	goesByIt := func(f *filter) bool {
		return slices.ContainsFunc(f.ways, func(w way) bool { return w.kind == recent && a.sign(w.values[0]) == a.sign(value) })
	}
	isPast := func(s stamp) bool { return a.Stored(s.scan).RoleOf(s.column) <= evidence.EventTime }
	switch {
	case isAhead && slices.ContainsFunc(a.stampsOf(value, nil), isPast):
	case slices.ContainsFunc(a.tree.filters, func(f *filter) bool { return !goesByIt(f) }):
		a.add(evidence.ChangesSeen, evidence.EntersLater, 0, "")
	default:
		a.requireFixed([]*rel.Expr{value}, codes.MutableFilter, 0)
	}
}
