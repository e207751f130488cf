package slicing_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/matadvisor/matadvisor/internal/slicing"
)

// repeated writes a part some times, with its number for #.
func repeated(part string, times int) string {
	var b strings.Builder
	for i := range times {
		b.WriteString(strings.ReplaceAll(part, "#", fmt.Sprint(i)))
	}
	return b.String()
}

func TestAQueryBeyondALimitHasNoRule(t *testing.T) {
	wide := func(columns int) string { return "select loan_id" + repeated(", fee as c#", columns-1) + " from loans" }
	joined := func(inputs int) string {
		return "select l.loan_id from loans l" + repeated(" join members m# on m#.member_id = l.member_id", inputs-1)
	}
	runCase(t, wide(1600)+"\nbest -> (loan_id)")
	runCase(t, wide(1601)+"\nbest -> there is no rule for more columns than a table can have")
	runCase(t, joined(200)+"\nbest -> (loan_id)")
	runCase(t, joined(201)+"\nbest -> there is no rule for a FROM clause with so many joins")
}

func TestTheSearchForAKeyEndsEarlyOnlyInAVeryLargeQuery(t *testing.T) {
	const columns = 500
	tried := func(equalities int) int {
		sql := "select a" + repeated(", a as c#", columns-1) + " from t where true" + repeated(" and a = b#", equalities)
		q, unsupported := lower(t, sql)
		if unsupported != nil {
			t.Fatal(unsupported)
		}
		return len(slicing.Rank(q, slicing.Hints{}))
	}
	if got := tried(30); got != columns {
		t.Errorf("with 30 equalities, %d of %d columns are tried", got, columns)
	}
	if got := tried(2000); got == 0 || got > columns/10 {
		t.Errorf("with 2000 equalities, %d of %d columns are tried", got, columns)
	}
}
