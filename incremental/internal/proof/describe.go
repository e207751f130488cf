package proof

import (
	"slices"

	"github.com/matadvisor/matadvisor/source"
)

// Filter describes an output column as the filter of a claim.
type Filter struct {
	// Role is the best among the stored columns that it comes from.
	Role Role
	// Bucket is the unit to which it is truncated, or "". Grouped says that rows are folded on their way to it.
	Bucket  string
	Grouped bool
	// ComputesAll says that no filter on it can reach the scans.
	ComputesAll bool
	// NotNull says that the warehouse lets it hold no NULL.
	NotNull bool
	// LookbackDays is the claim's, or longer if rows were measured to be late.
	LookbackDays int
	Questions
}

// Cursor is a stored column that a filter comes from. LoadTime names a better one beside it, or is empty.
type Cursor struct {
	Relation         source.Relation
	Column, LoadTime string
}

// Describe says where the filter column of a claim comes from.
func (p *Prover) Describe(c Claim) Filter {
	a := p.argue(c)
	a.allowForLateness()
	return a.describe()
}

func (a *argument) cursorOf(c storedColumn) Cursor {
	return Cursor{c.table.Relation, c.name, a.betterStamp(c)}
}

func (a *argument) describe() Filter {
	f := Filter{LookbackDays: a.LookbackDays, Role: OtherTime, Bucket: a.filter.bucket, NotNull: len(a.filter.stamps) > 0 && !a.filter.nullable}
	for _, s := range a.filter.stamps {
		f.ComputesAll = f.ComputesAll || s.hidesNull && (a.filter.shifts || len(a.rows.feeds) > 1)
		role := a.role(s.column)
		f.Role = min(f.Role, role)
		f.Grouped = f.Grouped || a.rows.feeds[s.feed].grouped != nil
		f.NotNull = f.NotNull && s.column.described().NotNull
		cursor := a.cursorOf(s.column)
		if count, _ := a.countOf(s.column); count.LateSeconds != nil {
			f.Checks = merge(f.Checks, checkOf(s.column, cursor.LoadTime))
		}
		if !s.column.table.opaque && !slices.Contains(f.Cursors, cursor) {
			f.Cursors = append(f.Cursors, cursor)
		}
	}
	f.ComputesAll = f.ComputesAll || len(a.rows.ties) > 0
	return f
}
