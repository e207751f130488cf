package incremental

import (
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental/internal/proof"
	"github.com/matadvisor/matadvisor/incremental/internal/rewrite"
	"github.com/matadvisor/matadvisor/source"
)

// Guard is a dbt test that warns when a premise stops holding. It costs one scan of the table that it tests.
type Guard struct {
	// Name is that of the test, and of its file. Models that rest on the same premise share it.
	Name   string        `json:"name"`
	Tested source.NodeID `json:"tested"`
	Code   string        `json:"code"`
}

func newGuard(tested *source.Node, subject, premise, query string) Guard {
	return Guard{
		Name: proof.GuardName(tested, subject), Tested: tested.ID,
		Code: "{{ config(severity='warn') }}\n-- Incremental runs are exact only while " + premise + ".\n" + query + "\n",
	}
}

// guards covers the premises that rest on a count of the past, and that no test of the project checks.
func (t *Table) guards(tried trial) []Guard {
	guards := []Guard{}
	s := tried.spec
	isTested := slices.ContainsFunc(t.Node.Keys, func(k source.DeclaredKey) bool { return k.Tested && sameColumns(k.Columns, s.Key) })
	if !s.Sliced && s.Strategy != Append && !isTested {
		guards = append(guards, t.keyGuard(s))
	}
	for _, check := range tried.questions.Checks {
		guards = append(guards, columnGuard(check, s.OverlapDays))
	}
	return guards
}

func (t *Table) keyGuard(s Spec) Guard {
	var names []string
	for _, name := range s.Key {
		names = append(names, rewrite.Name(name))
	}
	list := strings.Join(names, ", ")
	query := fmt.Sprintf("select %s from %s\nwhere %s >= (select getdate()) - interval '%d days'\ngroup by %[1]s\nhaving count(*) > 1 or %[5]s is null",
		list, rewrite.Ref(&t.Node), rewrite.Name(s.Filter), max(s.OverlapDays, 1), strings.Join(names, " is null or "))
	return newGuard(&t.Node, "key", "the key is unique and never NULL", query)
}

func columnGuard(check proof.Check, lookbackDays int) Guard {
	column := rewrite.Name(check.Column)
	query := fmt.Sprintf("select %s from %s\nwhere ", column, rewrite.Ref(check.Node))
	if check.LoadTime == "" {
		return newGuard(check.Node, check.Column+"_not_null", "this column is never NULL", query+column+" is null")
	}
	query += fmt.Sprintf("%s > %s + interval '%d days'", rewrite.Name(check.LoadTime), column, lookbackDays)
	return newGuard(check.Node, fmt.Sprintf("%s_within_%d_days", check.Column, lookbackDays), "no row is loaded later than the lookback", query)
}
