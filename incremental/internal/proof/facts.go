package proof

import (
	"cmp"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/source"
)

// maxFacts bounds each list of facts, which a ladder of joins would otherwise double at every rung.
// A list that reaches it is incomplete, and fails the proof.
const maxFacts = 200

// maxPerCode is how many models a proof names for one kind of failure.
const maxPerCode = 3

// site is a place in a model's compiled SQL, or the model as a whole when pos is nowhere.
type site struct {
	model *sqlbind.Model
	pos   int32
}

const nowhere = -1

type failure struct {
	code source.Code
	site
	detail  string
	isShown bool
	// partition holds, for a window, the stored times that it is partitioned by.
	partition []storedColumn
}

func (f failure) public() Failure {
	public := Failure{Code: f.code, Model: f.model.Node, Detail: f.detail, IsShown: f.isShown}
	if f.pos != nowhere {
		public.Line = f.model.Line(f.pos)
	}
	return public
}

// need is a stored column that must never change for a row, or the row would leave the result.
type need struct {
	column storedColumn
	code   source.Code
	site
	// mayRise says that the column is only compared with a lower bound.
	mayRise bool
	// isIdentity says that the column tells which thing a row is about, so that its name can speak for it.
	isIdentity bool
	// within is set when the column must also be the same in all the versions of a row.
	within *versions
}

// debts is what is left to show before some rows, or a value, can be trusted.
type debts struct {
	failures []failure
	needs    []need
	// lookups are the tables that were taken never to be written.
	lookups []*stored
	// variables are the models whose SQL may differ from run to run, for all that their code tells.
	variables []variable
	ties      []*tie
	// incrementals are the models that were taken to be exact.
	incrementals []*sqlbind.Model
}

// owe adds other debts. Lists are shared between facts, so none is changed in place.
func (d *debts) owe(other debts) {
	for _, f := range other.failures {
		d.fail(f)
	}
	if len(d.needs) == 0 {
		d.needs = other.needs
	} else {
		for _, n := range other.needs {
			d.need(n)
		}
	}
	d.lookups = merge(d.lookups, other.lookups)
	d.variables = merge(d.variables, other.variables)
	d.ties = merge(d.ties, other.ties)
	d.incrementals = merge(d.incrementals, other.incrementals)
}

func (d *debts) fail(f failure) {
	count := 0
	for _, known := range d.failures {
		if known.code != f.code {
			continue
		}
		if known.model == f.model {
			return
		}
		count++
	}
	if count < maxPerCode {
		d.failures = append(slices.Clip(d.failures), f)
	}
}

func (d *debts) need(n need) {
	isSame := func(known need) bool {
		mayBeLifted := slices.Contains(liftedBySlices, known.code) && known.site != n.site
		return known.column == n.column && known.mayRise == n.mayRise && known.isIdentity == n.isIdentity && known.within == n.within && !mayBeLifted
	}
	if len(d.needs) < maxFacts && !slices.ContainsFunc(d.needs, isSame) {
		d.needs = append(slices.Clip(d.needs), n)
	}
}

func (d *debts) has(code source.Code) bool {
	return slices.ContainsFunc(d.failures, func(f failure) bool { return f.code == code })
}

// merge returns the elements of both lists, up to maxFacts, and changes neither.
func merge[T comparable](list, more []T) []T {
	if len(list) == 0 || len(more) >= maxFacts {
		return more
	}
	merged := slices.Clip(list)
	for _, element := range more {
		if len(merged) < maxFacts && !slices.Contains(list, element) {
			merged = append(merged, element)
		}
	}
	return merged
}

// feed is one use of a stored table that can change.
type feed struct {
	table *stored
	site
	// grouped and joined are where its rows are first folded, and first joined to those of another feed.
	grouped, joined *site
	// delay is how long the table models that it passes through can hold a row back.
	delay time.Duration
}

// rowFacts is what the rules derive of some rows. With no feeds, they never change.
type rowFacts struct {
	feeds []feed
	// multiplies says that a join, a union or an aggregate lies on the way, so that a row is not just one stored row.
	multiplies bool
	debts
}

func (r *rowFacts) overflows() bool {
	return max(len(r.feeds), len(r.needs), len(r.lookups), len(r.variables), len(r.ties), len(r.incrementals)) >= maxFacts
}

// stamp says that a value is never behind a stored column: when a row of the feed gets a recent time
// there, every row that it affects has a recent value.
type stamp struct {
	feed   int
	column storedColumn
	// hidesNull says that a NULL in the column would not show as a NULL in the value.
	hidesNull bool
	// fallback marks a column that the value only takes when another is NULL. It tracks nothing.
	fallback bool
	// isConverted says that the value is a time, whatever the type of the column.
	isConverted bool
}

// valueFacts is what the rules derive of a column or an expression.
type valueFacts struct {
	debts
	// reads holds the columns of changing tables that it is computed from.
	reads []storedColumn
	// shifts says that it can change when another row arrives, though none of those columns does.
	shifts bool
	// versions is set when it comes from whichever row a ranking keeps, and so only stays if those rows agree.
	versions *versions
	// constant says that it is made of literals alone.
	constant bool
	// literal is its text if it is one literal, and plain the stored column if it is just that.
	literal string
	plain   *storedColumn
	// labels holds the literal that it has for the rows of each feed, if it has one in every branch of a UNION.
	labels []label
	// isRunValue says that it is the clock, or a value of the run, and nothing else.
	isRunValue bool

	stamps []stamp
	bucket string
	// nullable says that an outer join, or a constant branch of a UNION, can make it NULL.
	nullable bool

	matching
}

// label is the literal that one branch of a UNION gives a column.
type label struct {
	feed    int
	literal string
}

// isTime reports whether the value is a date or a timestamp that comes from stored ones.
func (v *valueFacts) isTime() bool {
	isOtherType := func(s stamp) bool { return !s.isConverted && !s.column.described().Class().IsTime() }
	return len(v.stamps) > 0 && !slices.ContainsFunc(v.stamps, isOtherType)
}

func (v *valueFacts) hasStamp(c storedColumn) bool {
	return slices.ContainsFunc(v.stamps, func(s stamp) bool { return s.column == c })
}

// nullWith returns the stored column that is NULL exactly when the value is, or nil.
func (v *valueFacts) nullWith() *storedColumn {
	switch {
	case v.nullable:
		return nil
	case v.plain == nil && len(v.stamps) == 1 && len(v.reads) == 1 && !v.stamps[0].hidesNull:
		return &v.stamps[0].column
	}
	return v.plain
}

// include adds what a value inherits from any of its operands.
func (v *valueFacts) include(operand *valueFacts) {
	v.owe(operand.debts)
	v.reads = merge(v.reads, operand.reads)
	areOfTwoRankings := v.versions != nil && operand.versions != nil && v.versions != operand.versions
	v.shifts = v.shifts || operand.shifts || areOfTwoRankings
	v.versions = cmp.Or(v.versions, operand.versions)
	v.nullable = v.nullable || operand.nullable
}
