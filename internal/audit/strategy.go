package audit

import (
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/internal/slicing"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// KeyOf returns the columns by which a run replaces rows. It is nil for a model that only appends.
func KeyOf(c source.ModelConfig) (key []string) {
	switch c.Strategy {
	case "append":
		return nil
	case microbatch:
		return []string{evidence.DeclaredColumn(c.EventTime)}
	}
	for _, part := range c.UniqueKey {
		for name := range strings.SplitSeq(part, ",") {
			key = append(key, redshiftquirks.FoldName(strings.TrimSpace(name)))
		}
	}
	return key
}

// checkKey requires that what a run writes takes the place of just the right rows.
func (a *auditor) checkKey() {
	pos := a.tree.place(a.query.Root, 0)
	if project, ok := a.key[0].Column.Of.(*rel.Project); ok && project.Parent == nil {
		pos = a.key[0].Column.Value.Pos
	}
	splitsKey := func(f *filter) bool { return !a.keepsWhole(f, a.query.Root, a.key) }
	replacesSlices := a.Run.Node.Config.Strategy != "merge" && !slices.ContainsFunc(a.tree.filters, splitsKey)
	switch unique := a.uniqueKey(); {
	case a.isMicrobatch() && (len(a.tree.filters) == 0 || !replacesSlices):
		a.add(evidence.NoRowTwice, evidence.Unbatched, 0, "")
	case replacesSlices && !unique.Holds():
		a.add(evidence.NoRowTwice, evidence.ByRules, 0, "")
		a.needsWholeKeys = true
	default:
		a.keep(unique, pos)
	}
	if !a.DeclaresKey {
		a.requireFixed(a.key, codes.ChangingKey, pos)
	}
	a.checkKeyOfFirstRows(pos)
	for i, name := range a.keyNames {
		if !a.isMicrobatch() { // it loads no row whose event time is NULL, even in a full refresh
			a.keep(a.notNull(a.key[i], name), pos)
		}
	}
	a.checkPartialMerge()
}

// checkKeyOfFirstRows requires that a row which comes to be first in its window has the key of the one that it displaces.
func (a *auditor) checkKeyOfFirstRows(pos int32) {
	for _, op := range a.tree.operators {
		window, isWindow := op.(*rel.Window)
		if !isWindow || !a.tree.isFirstOnly(window) {
			continue
		}
		partition := slicing.Reads(window.Partitions[0].Keys...)
		isOfRow := func(c *rel.Column) bool { return a.tree.isUnder(c.Of, window) && !slices.Contains(partition, c) }
		if slices.ContainsFunc(slicing.Reads(a.key...), isOfRow) {
			a.add(evidence.ResultLasts, evidence.DependsOnOthers, pos, "")
		}
	}
	if slices.ContainsFunc(slicing.Reads(a.key...), func(c *rel.Column) bool { return a.isOptional(c.Of, nil) }) {
		a.add(evidence.ResultLasts, evidence.DependsOnOthers, pos, "")
	}
}

// checkPartialMerge requires that the columns which a merge leaves alone never change.
func (a *auditor) checkPartialMerge() {
	c := a.Run.Node.Config
	switch {
	case c.PartialMerge && c.MergeOnly == nil && c.MergeExcept == nil:
		a.add(evidence.NoRowTwice, evidence.Predicated, 0, "")
	case c.PartialMerge && c.Strategy == "merge":
		for _, column := range a.query.Columns {
			isNamed := func(name string) bool { return redshiftquirks.FoldName(name) == column.Name }
			isLeft := slices.ContainsFunc(c.MergeExcept, isNamed) || c.MergeOnly != nil && !slices.ContainsFunc(c.MergeOnly, isNamed)
			if isLeft && !slices.Contains(a.found.AuditColumns, column.Name) {
				a.requireFixed([]*rel.Expr{rel.Reference(column)}, codes.PartialMerge, 0)
			}
		}
	}
}

// uniqueKey judges whether two rows of a full build could have the same key.
func (a *auditor) uniqueKey() evidence.Premise {
	own := a.Own.UniqueSoFar(a.keyNames)
	if a.isGrain(a.query.Root) {
		own.Ground = evidence.IsGrain
	}
	if own.Ground == evidence.Untested && a.KeyIsCounted {
		own.Ground = evidence.Counted
	}
	var stored []*rel.Column
	for _, value := range a.key {
		stored = append(stored, slicing.Passed(value))
	}
	changesRows := func(op rel.Operator) bool {
		_, isDistinct := op.(*rel.Distinct)
		return folds(op) || isDistinct
	}
	if len(a.tree.scans) != 1 || slices.Contains(stored, nil) || own.Ground == evidence.Repeats {
		return own
	}
	isCopy := !slices.ContainsFunc(a.tree.operators, changesRows)
	hasGroups := slices.ContainsFunc(a.tree.operators, func(op rel.Operator) bool { return foldIn(op) != nil })
	// The table itself cannot show that its input repeats a key, as each run replaces the earlier row.
	if ofInput := a.identifies(a.tree.scans[0], namesOf(stored)); isCopy && ofInput.Ground != evidence.Untested || ofInput.Holds() && !own.Holds() && !hasGroups {
		return ofInput
	}
	return own
}

// identifies judges whether some columns tell the rows of an input apart.
func (a *auditor) identifies(scan *rel.Scan, columns []string) evidence.Premise {
	table := a.Stored(scan)
	p := table.UniqueSoFar(columns)
	if p.Ground == evidence.Untested && slices.ContainsFunc(columns, table.IsOwnID) {
		p.Ground = evidence.NamedAsID
	}
	return p
}

// isGrain reports whether the key holds the keys of the last GROUP BY, or of a ranking that keeps one row.
func (a *auditor) isGrain(op rel.Operator) bool {
	switch op := op.(type) {
	case *rel.Aggregate:
		return a.keyHolds(op.Keys)
	case *rel.Window:
		if a.tree.isFirstOnly(op) && op.Partitions[0].Value.Syntax.(*sqlast.Call).Name == "row_number" {
			return a.keyHolds(op.Partitions[0].Keys)
		}
	case *rel.Join:
		rest, _ := a.besideKeyList(op)
		return rest != nil && a.isGrain(rest)
	case *rel.Scan, *rel.Single, *rel.SetOperation:
		return false
	}
	return a.isGrain(op.Inputs()[0])
}

// keyHolds reports whether each of some values is a part of the key, or of a digest in it.
func (a *auditor) keyHolds(values []*rel.Expr) bool {
	parts := map[signature]bool{}
	rel.Inspect(a.key, func(e *rel.Expr) []*rel.Expr {
		parts[a.sign(e)] = true
		_, isCast := e.Syntax.(*sqlast.Cast)
		keepsApart := e.Column != nil && e.Column.Value != nil || isCast && e.Class() == source.Text ||
			e.Operator() == sqlast.Concat || slices.Contains([]string{"md5", "concat", "coalesce"}, e.Function())
		if !keepsApart {
			return nil
		}
		return e.Operands()
	})
	return !slices.ContainsFunc(values, func(value *rel.Expr) bool { return value.Literal() == nil && !parts[a.sign(value)] })
}

// checkAppend requires that a run adds only rows that the table lacks, and that no row changes once it is there.
func (a *auditor) checkAppend() {
	pos := int32(0)
	if len(a.tree.filters) > 0 {
		pos = a.tree.filters[0].pos
	}
	a.add(evidence.NoRowTwice, a.overlapGround(), pos, "")
	for _, scan := range a.tree.scans {
		if !a.Stored(scan).Static().Holds() {
			a.keep(a.onlyGrows(scan).As(codes.AppendOnUpdates), pos)
		}
	}
	if slices.ContainsFunc(a.tree.operators, folds) && !a.hooks.clearsWindow(a) {
		a.add(evidence.NoRowTwice, evidence.AppendsTotals, pos, "")
	}
}

func (a *auditor) overlapGround() evidence.Ground {
	if a.hooks.clearsWindow(a) {
		return evidence.HookDeletes
	}
	ground := evidence.ByRules
	for _, scan := range a.tree.scans {
		own := evidence.Overlaps
		if keeps := a.Stored(scan).KeepsRows(); len(a.tree.filters) == 0 && !keeps.Holds() {
			own = evidence.MayOverlap // its inputs may hold only new rows
		}
		for _, f := range a.tree.filters {
			if other := a.overlapOf(f); a.bearsOn(scan, f) && other.Verdict < own.Verdict {
				own = other
			}
		}
		if own.Verdict > ground.Verdict {
			ground = own
		}
	}
	return ground
}

func (a *auditor) overlapOf(f *filter) evidence.Ground {
	w := f.ways[0]
	startsAfterNewest := w.kind == recent && w.isStrict && !w.cutoff.isByClock() && w.cutoff.lookback <= 0
	held := a.query.Column(w.cutoff.newest)
	switch {
	case len(f.ways) > 1 && !a.onlyAddsUndated(f):
		return evidence.Overlaps
	case w.kind == unseen:
		return evidence.ByRules
	case !startsAfterNewest:
		return evidence.Overlaps
	case held == nil || w.cutoff.unit != slicing.BucketOf(w.values[0].Resolved()) || !a.isSameTime(rel.Reference(held), w):
		return evidence.MayOverlap
	}
	return evidence.ByRules
}

// onlyAddsUndated reports whether the other ways of a filter are for a time that is never NULL.
func (a *auditor) onlyAddsUndated(f *filter) bool {
	isOther := func(w way) bool { return w.kind != undated }
	return f.ways[0].kind == recent && !slices.ContainsFunc(f.ways[1:], isOther) && a.notNullInInputs(f.ways[0].values[0]).Holds()
}

func (a *auditor) isSameTime(held *rel.Expr, w way) bool {
	own, stored := a.stampsOf(w.values[0], nil), a.stampsOf(held, w.cutoff.labels)
	return len(own) > 0 && slices.EqualFunc(own, stored, func(x, y stamp) bool { return x.isSameTime(y) && !y.mayLag })
}

// onlyGrows passes over the updates that set no column which the model uses.
func (a *auditor) onlyGrows(scan *rel.Scan) evidence.Premise {
	table := a.Stored(scan)
	p := table.OnlyGrows()
	switch {
	case p.Ground == evidence.MeantToChange:
		p.Ground, p.Count = evidence.OnlyInserts, int64(table.Loads)
	case p.Ground != evidence.Updated || table.SetsAny(usedIn(scan)):
	case table.Overwrites.UnreadUpdates > 0:
		p.Ground = evidence.UnreadUpdates
	default:
		p.Ground = evidence.NotSet
	}
	return p
}
