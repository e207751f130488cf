package slicing

import (
	"cmp"
	"slices"

	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/source"
)

// Hints is what is known of a model besides its SQL. It bears on which key is best, and never on whether one is exact.
type Hints struct {
	// Rows gives the size of an input, or 0 if that is unknown. It may be nil.
	Rows func(*rel.Scan) float64
	// Unique is the model's own key, if one is known.
	Unique []string
	// Allows may rule out a column of the result. It may be nil.
	Allows func(*rel.Column) bool
}

// Choose returns the plan that promises the least work. Where no key helps, it has none, and says what stopped the likeliest one.
func Choose(q *rel.Query, h Hints) Plan { return h.bestOf(q, Rank(q, h)) }

func (h Hints) bestOf(q *rel.Query, ranked []Plan) Plan {
	if len(ranked) == 0 {
		return Slice(q, nil)
	}
	best := ranked[0]
	if h.keyedShare(best) == 0 {
		none := Slice(q, nil)
		none.Stop = best.Stop
		return none
	}
	return h.widened(q, best, ranked[1:])
}

// Others returns a few more plans that a price could prefer to the best one. Each has a key of many values that spares some input.
func Others(q *rel.Query, h Hints) (plans []Plan) {
	const most = 3
	ranked := Rank(q, h)
	best := h.bestOf(q, ranked)
	for _, plan := range ranked {
		isUseful := h.keyedShare(plan) > 0 && h.rank(plan) != label
		if isUseful && !slices.Equal(plan.Key, best.Key) && len(plans) < most {
			plans = append(plans, plan)
		}
	}
	return plans
}

// IsCoarse reports whether a plan's key is likely to have few values, as a status or a country has.
func (h Hints) IsCoarse(plan Plan) bool { return len(plan.Key) > 0 && h.rank(plan) == label }

// maxEffort ends the search for a key in a very large query. Leaving a column untried can only make a run read more.
const maxEffort = 5_000_000

// Rank returns the plan of each column that could be a key, the best first.
func Rank(q *rel.Query, h Hints) (plans []Plan) {
	scores := map[*rel.Column]float64{}
	effort := 0
	for _, column := range q.Columns {
		if effort > maxEffort {
			break
		}
		isNamed := q.Column(column.Name) == column && column.Name != "?column?"
		if !isNamed || !canBeKey(rel.Reference(column).Class()) || h.Allows != nil && !h.Allows(column) {
			continue
		}
		plan := Slice(q, []*rel.Column{column})
		plans, scores[column] = append(plans, plan), h.score(plan)
		effort += plan.effort
	}
	slices.SortStableFunc(plans, func(a, b Plan) int { return cmp.Compare(scores[b.Key[0]], scores[a.Key[0]]) })
	return plans
}

// What counts for and against a key, beside the share of its inputs' rows that a run can leave unread.
const (
	forAnyKeyedInput = 2
	againstWhole     = 0.5
	againstLabel     = 0.6
	againstComputed  = 0.1
	againstMoment    = 0.05
	forUnique        = 0.02
)

func (h Hints) score(plan Plan) float64 {
	share := h.keyedShare(plan)
	score := share - againstWhole*wholeShare(plan)
	if share > 0 {
		score += forAnyKeyedInput
	}
	switch h.rank(plan) {
	case identifier:
	case moment:
		score -= againstMoment
	case label:
		score -= againstLabel
	}
	if slices.ContainsFunc(plan.Uses, func(use *Use) bool { return use.Role == Keyed && !followsFromColumns(use.Key[0]) }) {
		score -= againstComputed // a digest, which each run would compute for every row
	}
	if h.isUnique(plan) {
		score += forUnique
	}
	return score
}

func (h Hints) isUnique(plan Plan) bool { return slices.Equal(h.Unique, []string{plan.Key[0].Name}) }

// fewSlices is the size below which the key of a dimension gives too few slices, if the dimension is also small beside the other inputs.
const fewSlices, smallShare = 1000, 0.01

func (h Hints) rank(plan Plan) spreadRank {
	if h.isUnique(plan) {
		return identifier
	}
	rank := rankOf(plan.Key[0].Name, rel.Reference(plan.Key[0]))
	total := 0.0
	for _, use := range plan.Uses {
		total += h.rows(use.Scan)
	}
	isTinyDimension := func(use *Use) bool {
		rows := h.rows(use.Scan)
		return use.Role == Keyed && rows > 1 && rows <= fewSlices && rows < smallShare*total
	}
	if rank == identifier && slices.ContainsFunc(plan.Uses, isTinyDimension) {
		return label
	}
	return rank
}

func (h Hints) rows(scan *rel.Scan) float64 {
	if h.Rows == nil {
		return 1
	}
	return max(h.Rows(scan), 1)
}

// keyedShare is the part of the inputs' rows that are Keyed. An input that is also read Whole does not count.
func (h Hints) keyedShare(plan Plan) float64 {
	isWhole := map[source.Relation]bool{}
	for _, use := range plan.Uses {
		if use.Role == Whole {
			isWhole[use.Scan.Table.Relation] = true
		}
	}
	var keyed, total float64
	for _, use := range plan.Uses {
		total += h.rows(use.Scan)
		if use.Role == Keyed && !isWhole[use.Scan.Table.Relation] {
			keyed += h.rows(use.Scan)
		}
	}
	return keyed / max(total, 1)
}

func wholeShare(plan Plan) float64 {
	whole := 0.0
	for _, use := range plan.Uses {
		if use.Role == Whole {
			whole++
		}
	}
	return whole / max(float64(len(plan.Uses)), 1)
}

// maxKeyParts is the most columns in a key.
const maxKeyParts = 3

// widened adds columns to a key that may have few values, as long as every input keeps its role.
func (h Hints) widened(q *rel.Query, best Plan, others []Plan) Plan {
	if h.rank(best) != label {
		return best
	}
	for _, other := range others {
		if len(best.Key) == maxKeyParts || h.keyedShare(other) == 0 {
			break
		}
		wider := Slice(q, slices.Concat(best.Key, other.Key))
		if slices.EqualFunc(wider.Uses, best.Uses, func(a, b *Use) bool { return a.Scan == b.Scan && a.Role == b.Role }) {
			best = wider
		}
	}
	return best
}
