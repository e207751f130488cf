package audit

import (
	"regexp"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/internal/dbtfile"
	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/internal/slicing"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/source"
)

// deletion is a hook that deletes from the model's own table.
type deletion struct {
	code  string
	isPre bool
	// condition is nil if it cannot be read.
	condition *rel.Expr
	// isUnderstood says that it has been found to be a part of the strategy.
	isUnderstood bool
}

type deletions []*deletion

var deletesFromThis = regexp.MustCompile(`(?is)^\s*delete\s+(?:from\s+)?(.*?);?\s*$`)

func (a *auditor) readDeletions() (all deletions) {
	pre, post := evidence.Hooks(a.Run.Node.Config)
	for i, code := range slices.Concat(pre, post) {
		forms, err := dbtfile.ReadForms(code, "", namerOf(a.Run))
		rest := deletesFromThis.FindStringSubmatch(forms.Run)
		if err == nil && rest != nil && strings.HasPrefix(rest[1], quoted(a.Run.Node)) {
			all = append(all, &deletion{code: code, isPre: i < len(pre), condition: a.conditionOf("select 1 from " + rest[1])})
		}
	}
	return all
}

// conditionOf returns the one condition of a SELECT, or nil.
func (a *auditor) conditionOf(sql string) *rel.Expr {
	node := *a.Run.Node
	node.SQL = sql
	rows, err := a.Run.With(&node).Rows()
	if err != nil {
		return nil
	}
	q, unsupported := rel.LowerWith(rows, rel.Options{Through: a.seesThrough, SetAside: func(*sqlbind.Rows, *sqlbind.Expr) bool { return false }})
	if unsupported != nil || whereOf(q.Root) == nil || len(whereOf(q.Root).Conditions) != 1 {
		return nil
	}
	return whereOf(q.Root).Conditions[0]
}

// removesLostKeys reports whether a hook deletes each row of a plain copy whose key its input no longer has.
func (all deletions) removesLostKeys(a *auditor, scan *rel.Scan) bool {
	if len(a.key) != 1 || len(a.tree.scans) != 1 || slices.ContainsFunc(a.tree.operators, folds) {
		return false
	}
	key := slicing.Passed(a.key[0])
	if key == nil || !a.identifies(scan, []string{key.Name}).Holds() {
		return false
	}
	for _, d := range all {
		if d.condition == nil || d.condition.Operator() != sqlast.Not {
			continue
		}
		values, search, found := membership(d.condition.Args[0])
		if len(values) != 1 || slicing.Passed(values[0]) == nil {
			continue
		}
		// NOT IN finds nothing while its list holds a NULL.
		isOfKey := slicing.Passed(values[0]).Name == a.keyNames[0] && a.sign(found[0]) == a.sign(a.key[0]) && a.notNullInInputs(a.key[0]).Holds()
		if list := a.treeOf(search.Root); isOfKey && len(list.scans) == 1 && a.findsAll(list, list.scans[0], a.tree, scan) {
			d.isUnderstood = true
			return true
		}
	}
	return false
}

// clearsWindow reports whether a pre-hook deletes just the rows that the model's one filter then passes.
func (all deletions) clearsWindow(a *auditor) bool {
	if len(a.tree.filters) != 1 || len(a.tree.filters[0].ways) != 1 {
		return false
	}
	f := a.tree.filters[0]
	w := f.ways[0]
	for _, d := range all {
		cleared := &filter{}
		if !d.isPre || d.condition == nil || w.kind != recent || !a.addWays(cleared, d.condition) || cleared.set != f.set || len(cleared.ways) != 1 {
			continue
		}
		column := slicing.Passed(cleared.ways[0].values[0])
		// A time of day moves between the hook and the query, and the table's newest row goes with the hook.
		isSameCutoff := w.cutoff.isByClock() && w.cutoff.startsBucket("day") && cleared.ways[0].isStrict == w.isStrict
		if column == nil || !isSameCutoff || a.query.Column(column.Name) == nil {
			continue
		}
		if held := rel.Reference(a.query.Column(column.Name)); a.keepsWhole(f, a.query.Root, []*rel.Expr{held}) && a.isSameTime(held, w) {
			d.isUnderstood = true
			return true
		}
	}
	return false
}

// checkWriters comes last, when the hooks that are part of the strategy are known. Any other that deletes may mend what seems to be wrong.
func (a *auditor) checkWriters() {
	rest := *a.Run.Node
	rest.Config.HookCode = slices.Clone(rest.Config.HookCode)
	for _, d := range a.hooks {
		if d.isUnderstood {
			rest.Config.HookCode[slices.Index(rest.Config.HookCode, d.code)] = ""
		}
	}
	writer := evidence.SoleWriter(&rest, a.ForeignWrites)
	if writer.Ground == evidence.HookWrites {
		mayBeMended := []source.Code{codes.AppendOverlap, codes.AppendOnUpdates, codes.UpstreamDeletes, codes.MutableFilter, codes.RollingWindow, codes.ChangingKey}
		for i, p := range a.found.Premises {
			if slices.Contains(mayBeMended, p.Ground.Hazard) {
				a.found.Premises[i].Ground.Verdict = evidence.Missing
			}
		}
	}
	a.keep(writer, 0)
}
