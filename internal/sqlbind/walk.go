package sqlbind

import "slices"

// Inspect calls a function for each expression that the rows compute, and for each part of one. It enters no subquery.
func (r *Rows) Inspect(visit func(*Expr)) {
	var inspect func(...*Expr)
	inspect = func(list ...*Expr) {
		for _, e := range list {
			if e != nil {
				visit(e)
				inspect(e.Args...)
			}
		}
	}
	for _, column := range r.Columns {
		inspect(column.Value)
	}
	inspect(r.Conditions...)
	if r.Grouping != nil {
		inspect(r.Grouping.Keys...)
	}
	for _, input := range r.Inputs {
		for _, outer := range input.Outer {
			inspect(outer.On...)
		}
	}
}

// reads returns the rows that some rows read, as inputs or in subqueries, once for each use.
func (r *Rows) reads() (used []*Rows) {
	for _, input := range r.Inputs {
		used = append(used, input.Rows)
	}
	r.Inspect(func(e *Expr) {
		if e.Subquery != nil {
			used = append(used, e.Subquery)
		}
	})
	return used
}

// Parts returns the rows and all that they are computed from in the same model, each before those that it reads.
func (r *Rows) Parts() []*Rows {
	var parts []*Rows
	seen := map[*Rows]bool{}
	var add func(*Rows)
	add = func(part *Rows) {
		if seen[part] {
			return
		}
		seen[part] = true
		for _, used := range part.reads() {
			add(used)
		}
		parts = append(parts, part)
	}
	add(r)
	slices.Reverse(parts)
	return parts
}

// Paths counts the ways by which the rows depend on each of their Parts. A CTE that is used twice has two.
func (r *Rows) Paths() map[*Rows]int {
	paths := map[*Rows]int{r: 1}
	for _, part := range r.Parts() {
		for _, used := range part.reads() {
			paths[used] = min(paths[used]+paths[part], maxSteps)
		}
	}
	return paths
}
