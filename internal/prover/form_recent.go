package prover

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/audit"
	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/internal/slicing"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// This file finds the inputs of a sliced model whose changes a load time shows, so that their old rows need no fingerprint.

// recentProof is the argument for one input. It holds if all of its premises do.
type recentProof struct {
	config   source.Recent
	premises []evidence.Premise
	path     []incremental.NodeColumn
}

// traced is an input whose rows each come from one row of a stored table.
type traced struct {
	table *evidence.Stored
	// columns gives the value of each of the input's columns, and filtered the stored ones that decide whether it has a row.
	columns  map[string]*rel.Expr
	filtered []*rel.Column
	through  []*source.Node
}

// trace returns nil for an input that joins, folds or takes anything from the clock.
func (s *surroundings) trace(input *rel.Scan) *traced {
	switch {
	case input.Node == nil:
		return nil
	case input.Node.Kind == source.Source:
		stored := &traced{table: s.Stored(input), columns: map[string]*rel.Expr{}}
		for _, column := range input.Table.Columns {
			name := redshiftquirks.FoldName(column.Name)
			stored.columns[name] = rel.Reference(&rel.Column{Name: name, Of: input})
		}
		return stored
	}
	q := audit.LowerWhole(s, s.modelOf(input.Node))
	if q == nil {
		return nil
	}
	lasting, _ := slicing.Lasts(q)
	dates, obstacles := slicing.Outside(q, nil)
	if lasting == nil || lasting.Folds || len(dates)+len(obstacles) > 0 {
		return nil
	}
	found := &traced{table: s.Stored(lasting.Scan), columns: map[string]*rel.Expr{}, filtered: lasting.Filtered, through: []*source.Node{input.Node}}
	for _, column := range q.Columns {
		found.columns[column.Name] = rel.Reference(column)
	}
	rel.Walk(q.Root, func(op rel.Operator) {
		if project, isProject := op.(*rel.Project); isProject && project.Parent != nil {
			found.through = append(found.through, project.Parent)
		}
	})
	return found
}

// bestTime returns the input's column that carries the best load time, or "".
func (t *traced) bestTime() (best string) {
	role := func(name string) evidence.Role { return t.table.RoleOf(slicing.Passed(t.columns[name]).Name) }
	for _, name := range slices.Sorted(maps.Keys(t.columns)) {
		value := t.columns[name]
		if slicing.Passed(value) != nil && value.Class().IsTime() && (best == "" || role(name) < role(best)) {
			best = name
		}
	}
	return best
}

// proveRecent judges a column of a keyed or looked-up input or, given none, its best. It returns nil where there is nothing to judge.
func (s *surroundings) proveRecent(use *slicing.Use, column string) *recentProof {
	input := s.trace(use.Scan)
	if input == nil || use.Role == slicing.Whole {
		return nil
	}
	column = cmp.Or(column, input.bestTime())
	if input.columns[column] == nil || slicing.Passed(input.columns[column]) == nil {
		return nil
	}
	// A row that left its slice, or the input, would not be among the recent ones.
	fixed := input.filtered
	role := use.Key
	if use.Role == slicing.LookedUp {
		role = []*rel.Expr{use.Match}
	}
	for _, part := range slicing.Reads(role...) {
		if input.columns[part.Name] == nil {
			return nil
		}
		fixed = append(fixed, slicing.Reads(input.columns[part.Name])...)
	}
	stamp := slicing.Passed(input.columns[column]).Name
	p := &recentProof{
		config:   source.Recent{Column: column, Days: s.config.OverlapDays, HasNulls: !input.table.NotNull(stamp).Holds()},
		premises: []evidence.Premise{input.table.Moves(stamp), input.table.KeepsRows(), input.table.Fixed(namesOf(fixed))},
		path:     pathOf(input.columns[column]),
	}
	for _, n := range input.through {
		code := evidence.CodeOf(n)
		if len(code.RunColumns) > 0 {
			code.Clock = cmp.Or(code.Clock, "run_started_at")
		}
		p.config.Through = append(p.config.Through, n.ID)
		p.premises = append(p.premises, s.Parent(n), code.Steady(n.Relation))
	}
	if input.through != nil {
		p.path = slices.Insert(p.path, 0, incremental.NodeColumn{Node: use.Scan.Node.ID, Column: column})
	}
	return p
}

// byRecentRows returns a sliced form that fingerprints only the recent rows of each input for which that is proven. It reports false if there is none.
func (t *Table) byRecentRows(f form, c incremental.Config) (form, bool) {
	spec, config, s := *f.spec, *f.spec.Slices, t.surroundings(c)
	config.Inputs = slices.Clone(config.Inputs)
	spec.Slices, f.spec, f.premises = &config, &spec, slices.Clone(f.premises)
	for i, use := range f.uses {
		if config.Inputs[i].Unwatched {
			continue
		}
		if p := s.proveRecent(use, ""); p != nil && evidence.AllHold(p.premises) {
			config.Inputs[i].Recent, spec.RecentPaths = &p.config, append(spec.RecentPaths, p.path...)
			f.premises = append(f.premises, slices.DeleteFunc(p.premises, func(other evidence.Premise) bool {
				return slices.ContainsFunc(f.premises, func(known evidence.Premise) bool { return reflect.DeepEqual(known, other) })
			})...)
		}
	}
	return f, spec.RecentPaths != nil
}
