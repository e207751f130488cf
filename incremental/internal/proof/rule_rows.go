package proof

import (
	"fmt"
	"slices"

	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/source"
)

// modelRows derives the facts of a model's result, with those of its Jinja.
func (p *Prover) modelRows(m *sqlbind.Model) *rowFacts {
	facts := &rowFacts{}
	if rows, err := m.Rows(); err == nil {
		*facts = *p.rowsOf(rows)
	} else if m.HasSQL() {
		facts.fail(failure{code: "unreadable_sql", site: site{m, err.Pos}, detail: "The parser says: " + err.Problem + "."})
	} else {
		facts.fail(failure{code: "unchecked_sql", site: site{m, nowhere}})
	}
	if !m.Node.Is(source.AsEphemeral) {
		facts.owe(p.codeOf(m).debts)
	}
	return facts
}

func (p *Prover) rowsOf(r *sqlbind.Rows) *rowFacts {
	if known := p.rows[r]; known != nil {
		return known
	}
	facts := &rowFacts{}
	p.rows[r] = facts // the values of these rows are derived below, and ask for their feeds
	if r.Kind == sqlbind.Named {
		*facts = p.namedRows(r)
		return facts
	}
	if k := rankingOf(r); k != nil {
		p.rankings[r], p.keepsOne[k.window] = k, k.keepsOne
	}
	facts.multiplies = len(r.Inputs) > 1 || r.Grouping != nil
	for _, input := range r.Inputs {
		p.addInput(facts, r, input)
	}
	for _, feature := range r.Features {
		facts.fail(unsupported(site{r.Model, feature.Pos}, feature.Construct))
	}
	changes := len(facts.feeds) > 0
	switch {
	case r.Kind == sqlbind.Selected:
		p.join(facts, r)
		p.filter(facts, r)
		p.group(facts, r)
	case changes && r.Kind == sqlbind.Difference:
		facts.fail(failure{code: "set_difference", site: site{r.Model, r.Pos}})
	}
	if r.Open && r.Kind != sqlbind.Selected {
		facts.fail(failure{code: "no_rule", site: site{r.Model, r.Pos}, detail: "The columns of a set operation are not known, as the catalog lacks one of its tables."})
	}
	// DISTINCT needs no rule of its own: a new row has the filter value of the input row that it comes from.
	if r.Distinct || r.Kind == sqlbind.Difference {
		for _, column := range p.allColumns(r) {
			if !column.isRunValue {
				facts.owe(column.debts)
			}
		}
	}
	return facts
}

func (p *Prover) addInput(facts *rowFacts, r *sqlbind.Rows, input *sqlbind.Input) {
	inner := p.rowsOf(input.Rows)
	facts.owe(inner.debts)
	facts.multiplies = facts.multiplies || inner.multiplies
	p.offsets[input] = len(facts.feeds)
	for _, f := range inner.feeds[:min(len(inner.feeds), maxFacts-len(facts.feeds))] {
		if r.Kind == sqlbind.Selected && p.offsets[input] > 0 && f.joined == nil {
			f.joined = &site{r.Model, input.Pos}
		}
		facts.feeds = append(facts.feeds, f)
	}
}

var constructCodes = map[sqlbind.Construct]source.Code{
	sqlbind.Limit:        "limit",
	sqlbind.DistinctOn:   "window",
	sqlbind.GroupingSets: "aggregate",
	sqlbind.Pivot:        "aggregate",
	sqlbind.Recursion:    "recursive_cte",
	sqlbind.ConnectBy:    "recursive_cte",
}

func unsupported(at site, construct sqlbind.Construct) failure {
	if code, ok := constructCodes[construct]; ok {
		return failure{code: code, site: at}
	}
	return failure{code: "no_rule", site: at, detail: fmt.Sprintf("It uses %s.", construct)}
}

// allColumns returns the facts of each named column of some rows. The columns that a star passes on
// unnamed are stored ones, and owe nothing.
func (p *Prover) allColumns(r *sqlbind.Rows) (columns []*valueFacts) {
	for _, column := range r.Columns {
		columns = append(columns, p.columnOf(column))
	}
	return columns
}

// rowByRow is the premise that the rules covered all of the SQL.
func (a *argument) rowByRow() Premise {
	premise := Premise{
		Statement: "Each row depends only on the input rows that it is made from, and is the same whenever it is computed.",
		Evidence:  "The compiled SQL was parsed in full, down to the stored tables, and a rule covers every part of it.",
	}
	whole := a.rows.debts
	if a.rows.overflows() {
		whole.fail(failure{code: "no_rule", site: site{a.Model, nowhere}, detail: "It has too many inputs or conditions to follow."})
	}
	for _, f := range whole.failures {
		if f.code == "window" && slices.ContainsFunc(f.partition, a.filter.hasStamp) {
			f.code = "bucketed_aggregate"
		}
		if !isAboutJinja(f.code) {
			premise.Failures = append(premise.Failures, f.public())
		}
	}
	for _, f := range a.filter.failures {
		if f.code == "clock" {
			f.code = "build_time_filter"
			premise.Failures = append(premise.Failures, f.public())
		}
	}
	return premise
}
