package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/matadvisor/matadvisor/internal/proven"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/source"
)

// declare adds a generic test as dbt records it, and returns its id.
func (w *warehouse) declare(model string, kind source.CheckKind, column string, values ...any) source.NodeID {
	id := fmt.Sprintf("test.shop.%s_%s_%s", kind, model, column)
	w.tests[id] = object{
		"unique_id": id, "attached_node": "model.shop." + model, "config": object{},
		"test_metadata": object{"name": string(kind), "kwargs": object{"column_name": column, "values": values}},
	}
	return source.NodeID(id)
}

// isSpared reports whether the hook has a test read no rows.
func (w *warehouse) isSpared(model *source.Node, id source.NodeID) bool {
	names := (&run{warehouse: w, model: model}).context("")
	names["model"], names["execute"], names["flags"] = w.tests[string(id)], true, object{"WHICH": "build"}
	names["default__get_where_subquery"] = function(func(args []any, _ object) any { return fmt.Sprint(args[0]) })
	return strings.Contains(must(render(shippedHook(), names)), "where false")
}

func TestATestOfASlicedModelIsSparedOnlyWhileTheWholeTablePasses(t *testing.T) {
	w := library(t)
	w.db.Exec("update raw.loans set card = loan_id")
	tests := []source.NodeID{
		w.declare("subject", source.Unique, "loan_id"), w.declare("subject", source.Unique, "card"),
		w.declare("subject", source.NotNull, "note"), w.declare("subject", source.AcceptedValues, "reason", "ab", "cd"),
	}
	s := tuned(w, "subject", "select loan_id, card, note, reason from [loans]", func(config *source.Slices) { config.Tests = tests })
	for _, step := range []struct{ change, work, spared string }{
		{"select", "none", "yyyy"},
		{"update raw.loans set reason = 'cd' where loan_id = 1", "slices", "yyyy"},
		{"update raw.loans set card = '2' where loan_id = 3", "slices", "ynyy"},
		{"update raw.loans set note = null, reason = 'x' where loan_id = 4", "slices", "ynnn"},
		{"insert into raw.loans (loan_id, note) values (5, 'twin')", "slices", "nnnn"},
		{"update raw.loans set note = 'elsewhere' where loan_id = 9", "slices", "nnnn"},
		{"select", "none", "nnnn"},
		{"delete from raw.loans where loan_id in (4, 5)", "slices", "ynyy"},
		{"update raw.loans set card = loan_id + 100", "whole", "yyyy"},
	} {
		s.after(step.change, step.work)
		spared := ""
		for _, id := range tests {
			spared += map[bool]string{true: "y", false: "n"}[w.isSpared(s.model, id)]
		}
		if spared != step.spared {
			t.Errorf("after %q the tests are spared %s, want %s", step.change, spared, step.spared)
		}
	}
	w.db.Exec("create table marts.clone as table marts.subject; drop table marts.subject; alter table marts.clone rename to subject")
	if w.isSpared(s.model, tests[0]) {
		t.Error("the test of another table is spared")
	}
}

func TestAProvenTestScansAgainOnceItsProofIsUndone(t *testing.T) {
	w := library(t)
	w.model("parent", source.AsTable, "select loan_id from [loans]")
	w.model("subject", source.AsTable, "{{ config(tags=['a']) }}\nselect loan_id\nfrom [parent]")
	given, id := w.declare("parent", source.Unique, "loan_id"), w.declare("subject", source.Unique, "loan_id")
	n := w.node("subject")
	proof := (&proven.Proof{Models: []source.NodeID{n.ID}}).RestsOn(must(lineage.NewGraph(&w.DBT, nil)))
	w.tests[string(id)].(object)["config"] = object{"meta": object{"proven": object{"code": object{string(n.ID): proof.Code[n.ID]}, "tests": []any{string(given)}}}}
	file, parentTest := n.Template, w.tests[string(given)].(object)
	for name, c := range map[string]struct {
		change   func()
		isSpared bool
	}{
		"nothing": {func() {}, true},
		"its config": {func() {
			n.Template = "{{ config(\r\n sort='loan_id'\r\n) }}\r\n\r\nselect   loan_id\r\nfrom {{ ref('parent') }}"
		}, true},
		"its SQL":        {func() { n.Template += ", raw.members" }, false},
		"incremental":    {func() { n.Materialized = source.AsIncremental }, false},
		"a hook":         {func() { w.configs[n.ID] = object{"materialized": "table", "post-hook": []any{"update"}} }, false},
		"no parent test": {func() { delete(w.tests, string(given)) }, false},
		"a where":        {func() { parentTest["config"] = object{"where": "false"} }, false},
		"a warning":      {func() { parentTest["config"] = object{"severity": "warn"} }, false},
	} {
		n.Template, n.Materialized, w.tests[string(given)], parentTest["config"] = file, source.AsTable, parentTest, object{}
		clear(w.configs)
		c.change()
		if w.isSpared(n, id) != c.isSpared {
			t.Errorf("%s: want spared %v", name, c.isSpared)
		}
	}
}

// The sources have doubles and NULLs, but for the tests that are given here.
func TestAProvenTestNeverFails(t *testing.T) {
	_, models := sizes(1, 400)
	w := newWorld(t, 3, append([]loader{tameLoaders[1]}, wildLoaders[:2]...))
	for range 30 {
		w.db.Exec(fmt.Sprintf("insert into raw.wild%d select * from raw.wild%[1]d where %s", w.random.IntN(2), w.someRow()))
	}
	given := func(n *source.Node) []source.Consumer {
		if n.Name != "unowned" {
			return nil
		}
		return []source.Consumer{{Check: &source.Check{Kind: source.Unique, Column: "id"}}, {Check: &source.Check{Kind: source.NotNull, Column: "id"}}}
	}
	for i := range models {
		w.model(fmt.Sprint("model", i), source.AsView, w.draft(1+w.random.IntN(2)))
	}
	failures := map[source.CheckKind]string{
		source.Unique:        "select count(%[1]s) - count(distinct %[1]s) from %[2]s",
		source.NotNull:       "select count(*) - count(%s) from %s",
		source.Relationships: "select count(*) from %[2]s where %[1]s not in (select id from raw.unowned)",
	}
	g, proofs := must(lineage.NewGraph(&w.DBT, &w.Catalog)), map[source.CheckKind]int{}
	for _, n := range g.Nodes() {
		for kind, sql := range failures {
			for _, column := range []string{"id", "ref"} {
				check := &source.Check{Kind: kind, FQN: []string{"shop"}, Tested: n.ID, Column: column}
				if kind == source.Relationships {
					check.To, check.Field = w.node("unowned").ID, "id"
				}
				if proven.Test(g, check, given) == nil {
					continue
				}
				proofs[kind]++
				if w.db.Int(fmt.Sprintf(sql, column, n.RelationSQL)) > 0 {
					t.Errorf("%s of %s is proven, and fails:\n%s", kind, column, n.SQL)
				}
			}
		}
	}
	t.Logf("proofs of %d models: %v", models, proofs)
	for kind := range failures {
		if proofs[kind] < models/20 {
			t.Errorf("too few proofs of %s to test them", kind)
		}
	}
}
