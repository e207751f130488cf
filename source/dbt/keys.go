package dbt

import (
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// runResults is run_results.json.
type runResults struct {
	Metadata struct {
		GeneratedAt string `json:"generated_at"`
	}
	Args struct {
		Which string
		Empty bool
		// Sample is set when the run read a slice of time.
		Sample scalar
	}
	Results []struct {
		ID       source.NodeID `json:"unique_id"`
		Status   scalar
		Failures scalar
	}
}

type outcome int

const (
	notRun outcome = iota
	passed
	foundRows
)

// outcomes returns the tests that ran on data. Under "dbt docs generate" a test is only compiled,
// and under --empty it passes on no rows.
func (r *runResults) outcomes() map[source.NodeID]outcome {
	outcomes := map[source.NodeID]outcome{}
	for _, result := range r.Results {
		switch {
		case !strings.HasPrefix(string(result.ID), "test."), r.Args.Empty, r.Args.Sample != "", r.Args.Which == "generate", r.Args.Which == "compile":
		case result.Status == "fail", result.Status == "warn", result.Status == "pass" && strings.Trim(string(result.Failures), "0.") != "":
			outcomes[result.ID] = foundRows
		case result.Status == "pass":
			outcomes[result.ID] = passed
		}
	}
	return outcomes
}

func foldAll(columns []string) []string {
	folded := make([]string, len(columns))
	for i, column := range columns {
		folded[i] = redshiftquirks.FoldName(column)
	}
	return folded
}

// testedColumns returns nothing when the test is on an expression.
func (n *node) testedColumns() []string {
	k := n.Test.Kwargs
	for _, list := range []names{k.Combination, k.Columns, k.List, k.Column} {
		if slices.ContainsFunc(list, func(c string) bool { ts := sqltext.Lex(c); return len(ts) != 1 || !ts[0].IsName() }) {
			return nil
		}
		if len(list) > 0 {
			return foldAll(list)
		}
	}
	return nil
}

// strict reports whether a pass means that no row at all broke the test.
func (n *node) strict() bool {
	c := n.Config
	return c.Where == "" && n.Test.Kwargs.Condition == "" && c.Limit != "0" && isStandard(c.FailCalc, "count(*)") && isStandard(c.WarnIf, "!=0")
}

func isStandard(setting, standard string) bool {
	return setting == "" || strings.EqualFold(strings.ReplaceAll(setting, " ", ""), standard)
}

// declareKeys derives keys from tests. A node's own primary_key is no use: dbt counts disabled and
// filtered tests towards it, and may list only part of a composite.
func declareKeys(nodes []source.Node, tests []*node, outcomes map[source.NodeID]outcome) {
	type check struct {
		columns []string
		outcome outcome
	}
	unique := map[source.NodeID][]check{}
	notNull := map[source.NodeID]map[string]outcome{}
	for _, t := range tests {
		owner, c := t.Attached, check{t.testedColumns(), outcomes[t.id]}
		if parents := t.parents(); owner == "" && len(parents) == 1 {
			owner = parents[0]
		}
		if c.outcome == passed && !t.strict() {
			c.outcome = notRun
		}
		if notNull[owner] == nil {
			notNull[owner] = map[string]outcome{}
		}
		switch t.Test.Name {
		case "unique", "unique_combination_of_columns", "unique_key", "primary_key", "expect_compound_columns_to_be_unique", "expect_column_values_to_be_unique":
			if c.columns != nil {
				unique[owner] = append(unique[owner], c)
			}
		}
		if name := t.Test.Name; name == "not_null" || name == "primary_key" || name == "expect_column_values_to_not_be_null" {
			for _, column := range c.columns {
				notNull[owner][column] = max(notNull[owner][column], c.outcome)
			}
		}
	}
	for i := range nodes {
		n := &nodes[i]
		for _, c := range unique[n.ID] {
			key := source.DeclaredKey{Columns: c.columns, Tested: true, Proven: c.outcome == passed, Refuted: c.outcome == foundRows}
			for _, name := range c.columns {
				column, _ := source.FindColumn(n.Columns, name)
				_, tested := notNull[n.ID][name]
				key.Tested = key.Tested && (tested || column.NotNull)
				key.Proven = key.Proven && (notNull[n.ID][name] == passed || column.NotNull)
				key.Refuted = key.Refuted || notNull[n.ID][name] == foundRows
			}
			n.Keys = append(n.Keys, key)
		}
		for j := range n.Columns {
			if notNull[n.ID][strings.ToLower(n.Columns[j].Name)] == passed {
				n.Columns[j].NotNull = true
			}
		}
	}
}
