package proof

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqltext"
)

// glue is the words that only hold a filter in its place.
var glue = []string{"where", "and", "having", "qualify", "with", "(", ")", ",", "true", ";"}

// sameButForFilters is the premise that is_incremental() changes nothing else.
func (a *audit) sameButForFilters() Premise {
	premise := Premise{Statement: "A run computes its rows as a full refresh does.", Evidence: "The two differ in nothing but the filters."}
	if a.inUse.forms.RunOnly == nil {
		return premise
	}
	run := essentials(a.inUse.forms.Run, slices.Concat(a.inUse.conditions, a.searchCTEs()))
	full := essentials(a.inUse.forms.Full, nil)
	for i, token := range run {
		if other := full.At(i); token.Kind != other.Kind || token.Text != other.Text {
			premise.fail("branches_differ", a.at(token.Pos), "A run has %q where a full refresh does not.", token.Text)
			return premise
		}
	}
	if len(full) > len(run) {
		premise.fail("branches_differ", a.at(full[len(run)].Pos), "A full refresh has more SQL than a run.")
	}
	return premise
}

// searchCTEs returns the CTEs that only a run has, and that nothing but its filters read.
func (a *audit) searchCTEs() (spans []sqlast.Span) {
	query, _ := a.Model.Syntax()
	for cte := range sqlast.Own[*sqlast.CTE](query) {
		isRunOnly := a.inUse.isRunOnly(cte.Pos)
		isInput := slices.ContainsFunc(a.walked, func(pos int32) bool { return cte.Pos <= pos && pos < cte.End })
		if isRunOnly && !isInput {
			spans = append(spans, cte.Span)
		}
	}
	return spans
}

// essentials returns the tokens outside some spans, less the glue.
func essentials(sql string, without []sqlast.Span) (kept sqltext.Tokens) {
	tokens := sqltext.Lex(sql)
	for i := 0; i < len(tokens); i++ {
		t := tokens[i]
		isLeftOut := slices.ContainsFunc(without, func(s sqlast.Span) bool { return s.Pos <= t.Pos && t.Pos < s.End })
		switch {
		case t.Text == "1" && tokens.At(i+1).Is("=") && tokens.At(i+2).Text == "1":
			i += 2
		case !isLeftOut && !t.IsAny(glue...):
			kept = append(kept, t)
		}
	}
	return kept
}
