package slicing

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/source"
)

// Lasting describes a model of one input in which no slice ever empties, as long as no row leaves the input
// and none changes in what the filters read. dbt's own incremental needs that, as it deletes by the new rows.
type Lasting struct {
	Scan *rel.Scan
	// Folds says that an aggregate or a window makes rows depend on each other.
	Folds bool
	// Filtered holds the columns of the input that decide whether a row is kept.
	Filtered []*rel.Column

	isRanked bool
	// aggregates counts those, and partitions holds those of the windows.
	aggregates int
	partitions []rel.Partition
}

// Lasts returns nil, with the reason, for a model whose slices can empty in any other way.
func Lasts(q *rel.Query) (*Lasting, *Obstacle) {
	l := &Lasting{}
	if why := l.add(q.Root); why != nil {
		return nil, why
	}
	return l, nil
}

// add takes in an operator after those beneath it.
func (l *Lasting) add(op rel.Operator) *Obstacle {
	switch op := op.(type) {
	case *rel.Scan:
		l.Scan = op
		return nil
	case *rel.Opaque:
		return &Obstacle{Cause: NoRule, Pos: op.Pos, Name: string(op.Construct)}
	case *rel.Join:
		return &Obstacle{Cause: ManyInputs, Pos: op.Pos}
	case *rel.SetOperation:
		return &Obstacle{Cause: ManyInputs, Pos: op.Pos}
	}
	if len(op.Inputs()) != 1 {
		return &Obstacle{Cause: ManyInputs}
	}
	if why := l.add(op.Inputs()[0]); why != nil {
		return why
	}
	switch op := op.(type) {
	case *rel.Aggregate:
		l.Folds = true
		l.aggregates++
	case *rel.Window:
		l.Folds = l.Folds || len(op.Partitions) > 0
		l.partitions = append(l.partitions, op.Partitions...)
	case *rel.Filter:
		return l.filter(op)
	}
	return nil
}

func (l *Lasting) filter(op *rel.Filter) *Obstacle {
	if !l.Folds {
		l.Filtered = append(l.Filtered, Reads(op.Conditions...)...)
		return nil
	}
	// One ranking keeps a row of each partition. Two could each keep another.
	if len(op.Conditions) > 1 || l.isRanked || FirstRank(op.Conditions[0]) == nil {
		return &Obstacle{Cause: LateFilter, Pos: op.Conditions[len(op.Conditions)-1].Pos}
	}
	l.isRanked = true
	return nil
}

// Latest describes a model whose only fold is to keep the latest rows of each key. It returns that key and the
// time by which they are the latest, as columns of the input. The time is nil for any other model.
func (l *Lasting) Latest() (key []*rel.Column, time *rel.Column) {
	if !l.isRanked || l.aggregates > 0 || len(l.partitions) != 1 {
		return nil, nil
	}
	p := l.partitions[0]
	for _, value := range p.Keys {
		key = append(key, Passed(value))
	}
	if len(key) == 0 || slices.Contains(key, nil) || p.Value == nil || !IsDescending(p.Value.Syntax.(*sqlast.Call)) {
		return nil, nil
	}
	return key, Passed(p.Order[0])
}

// IsDescending reports whether a window is sorted by its first value, the greatest first.
func IsDescending(call *sqlast.Call) bool {
	return call.Over != nil && len(call.Over.OrderBy) > 0 && call.Over.OrderBy[0].Descending
}

// FirstRank returns the ranking of which a condition keeps the first rows, or nil.
func FirstRank(condition *rel.Expr) *rel.Expr {
	if condition.Operator() != sqlast.Equal || len(condition.Args) != 2 {
		return nil
	}
	ranking, place := condition.Args[0].Resolved(), condition.Args[1].Resolved()
	if ranking.Literal() != nil {
		ranking, place = place, ranking
	}
	call, isCall := ranking.Syntax.(*sqlast.Call)
	if !isCall || wordOf(place) != "1" || !slices.Contains([]string{"row_number", "rank", "dense_rank"}, call.Name) {
		return nil
	}
	return ranking
}

// Reads returns the columns of the inputs that some values are computed from.
func Reads(values ...*rel.Expr) (columns []*rel.Column) {
	rel.Inspect(values, func(e *rel.Expr) []*rel.Expr {
		if e.Column != nil && len(e.Operands()) == 0 {
			columns = append(columns, e.Column)
		}
		return e.Operands()
	})
	return columns
}

// Passed returns the column of an input that a value merely passes on, or nil.
func Passed(value *rel.Expr) *rel.Column {
	column := value.Resolved().Column
	if column == nil {
		return nil
	}
	if _, isOfInput := column.Of.(*rel.Scan); !isOfInput {
		return nil
	}
	return column
}

// Trails returns the column of an input whose newest value a value never exceeds: that column itself, or its min() or max(). Else it is nil.
func Trails(value *rel.Expr, throughCasts bool) *rel.Column {
	value = value.Resolved()
	if (value.Function() == "max" || value.Function() == "min") && len(value.Args) == 1 {
		return Trails(value.Args[0], throughCasts)
	}
	// A parent may give the column its type, as all of its readers then see the same values.
	if cast, ok := value.Syntax.(*sqlast.Cast); ok && !cast.Tries && throughCasts && value.Class() != source.Date && value.Class().IsTime() {
		return Trails(value.Args[0], true)
	}
	return Passed(value)
}

// NullWith returns the column of an input that is NULL exactly when a value is, or nil.
func NullWith(value *rel.Expr) *rel.Column {
	value = value.Resolved()
	cast, isCast := value.Syntax.(*sqlast.Cast)
	if isCast && !cast.Tries || BucketOf(value) != "" {
		return NullWith(value.Args[len(value.Args)-1])
	}
	return Passed(value)
}

// BucketOf returns the unit, such as day, to which a value cuts a time, or "".
func BucketOf(value *rel.Expr) string {
	_, isCast := value.Syntax.(*sqlast.Cast)
	switch {
	case value.Function() == "date_trunc" && len(value.Args) == 2:
		return wordOf(value.Args[0])
	case len(value.Args) != 1:
	case isCast && value.Class() == source.Date, value.Function() == "date", value.Function() == "trunc" && value.Class().IsTime():
		return "day"
	}
	return ""
}

// DependsOnOthers reports whether a value holds an aggregate, a window or a subquery.
func DependsOnOthers(values ...*rel.Expr) (found bool) {
	rel.Inspect(values, func(e *rel.Expr) []*rel.Expr {
		call, isCall := e.Syntax.(*sqlast.Call)
		found = found || e.Subquery != nil || isCall && (call.Folds() || call.Over != nil)
		return e.Operands()
	})
	return found
}
