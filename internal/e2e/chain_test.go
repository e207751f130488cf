package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/source"
)

// tuned adds a model, gives it its sliced config as a plan might have changed that, and runs it once.
func tuned(w *warehouse, name, sql string, change func(*source.Slices)) *subject {
	n := w.model(name, source.AsTable, sql)
	advice := w.advice()[name]
	if advice.Readiness != incremental.Ready || *advice.Method != incremental.ByFingerprint {
		w.t.Fatalf("%s: %s", advice.Readiness, advice.Notes)
	}
	config := *advice.Spec.Slices
	change(&config)
	s := &subject{w, n, patched(n, advice.WithSlices(config).Spec)}
	s.after("select", "whole")
	return s
}

func asItIs(*source.Slices) {}

// isToldBy has a parent tell the model its changes wherever the model's key is that column of it.
func isToldBy(parent *subject, column string) func(*source.Slices) {
	return func(config *source.Slices) {
		for i, input := range config.Inputs {
			if input.Name == string(parent.model.ID) && slices.Equal(input.Key, []string{column}) {
				config.Inputs[i].Told = input.Key
			}
		}
	}
}

// fingerprints reports whether a run has scanned a model for its fingerprint.
func (r *run) fingerprints(parent *subject) bool {
	return slices.ContainsFunc(r.sent, func(statement string) bool {
		return strings.HasPrefix(statement, "create temporary table dbt_sliced_changes") && strings.Contains(statement, " from "+parent.model.RelationSQL+"\n")
	})
}

func TestKeysArePutTogetherIntoSlices(t *testing.T) {
	w := library(t)
	w.db.Exec("insert into raw.loans (loan_id, fee) select n, 1 from generate_series(40, 4000) as n")
	s := tuned(w, "subject", "select loan_id, fee from [loans]", func(config *source.Slices) { config.SliceRows = 4 })
	if count := w.db.Int("select count(*) from marts.subject__slices where part = 0"); count > 1024 || count < 512 {
		t.Errorf("the state has %d slices", count)
	}
	s.after("update raw.loans set fee = 2 where loan_id = 77", "slices")
	s.after("insert into raw.loans (loan_id, fee) select n, 1 from generate_series(4001, 4200) as n", "slices")
	s.after("select", "none")
	s.after("insert into raw.loans (loan_id, fee) select n, 1 from generate_series(4201, 9000) as n", "whole")
	s.after("select", "whole") // it has outgrown its slices
	s.after("delete from raw.loans where loan_id = 8000", "slices")
}

func TestASlicedParentTellsItsChildWhatItWrote(t *testing.T) {
	w := library(t)
	parent := tuned(w, "parent", "select member_id, sum(fee) as fees from [loans] group by 1", asItIs)
	child := tuned(w, "child", "select member_id, fees, tier from [parent] left join [members] using (member_id)", isToldBy(parent, "member_id"))

	parent.after("update raw.loans set fee = 0 where loan_id = 3", "slices")
	parent.after("delete from raw.loans where member_id = 7", "slices")
	if child.after("select", "slices").fingerprints(parent) {
		t.Error("the child has scanned its parent")
	}
	child.after("select", "none")
	child.after("update raw.members set tier = 'new' where member_id = 4", "slices")

	parent.after("update raw.loans set fee = fee + 1", "whole")
	child.after("select", "whole")

	// A parent that has died, or is a plain table again, is fingerprinted.
	if !child.after("delete from marts.parent__slices where part = -2; update marts.parent set fees = 1 where member_id = 2", "whole").fingerprints(parent) {
		t.Error("the child has trusted a parent with no seal")
	}
	parent.after("select", "whole")
	child.after("select", "whole")
	parent.code = parent.model.Template
	parent.after("update raw.loans set fee = 5 where loan_id = 9", "none")
	child.after("select", "whole")
}

func TestAChildOfIdleParentsScansNothing(t *testing.T) {
	w := library(t)
	parent := tuned(w, "parent", "select loan_id, fee from [loans]", asItIs)
	child := tuned(w, "child", "select rank() over (order by fee) as place from [parent]", asItIs)
	parent.after("update raw.loans set note = 'unread'", "none")
	if child.after("select", "none").fingerprints(parent) {
		t.Error("the child has scanned its parent")
	}
	parent.after("update raw.loans set fee = 0 where loan_id = 3", "slices")
	if !child.after("select", "whole").fingerprints(parent) {
		t.Error("the child has not scanned its parent")
	}
}

// Parents and children run in any order and die now and then, so that a child sees any number of its parent's runs at once.
func TestAChainOfSlicedModelsEqualsAFullRefresh(t *testing.T) {
	const rounds = 8
	_, pairs := sizes(1, 12)
	w := newWorld(t, 7, wildLoaders)
	var all []*subject
	for i := range pairs {
		sized := func(config *source.Slices) { config.SliceRows = pick(w.random, 0, 4) }
		parent := tuned(w.warehouse, fmt.Sprint("parent", i), pick(w.random, w.rowWise, w.window, w.join)(w.table()), sized)
		key := w.advice()[parent.model.Name].Spec.Key
		if len(key) == 0 {
			continue // a full join has no key to tell of
		}
		sql := fmt.Sprintf("select s.%s, sum(s.amount + o.amount) as amount from [%s] as s left join %s as o on o.id = s.ref group by 1", key[0], parent.model.Name, w.table())
		all = append(all, parent, tuned(w.warehouse, fmt.Sprint("child", i), sql, isToldBy(parent, key[0])))
	}
	told := 0
	for range rounds {
		w.upset()
		for i, s := range all {
			r := &run{warehouse: w.warehouse, model: s.model, code: s.code}
			switch w.random.IntN(8) {
			case 0:
				continue
			case 1:
				r.diesAt, r.noTransaction = 1+w.random.IntN(40), w.random.IntN(2) == 0
			}
			if r.start() && s.wrongRows(s.model, s.code) > 0 {
				t.Fatalf("rows are wrong in:\n%s", s.code)
			}
			if isChild := i%2 == 1; isChild && r.work() == "slices" && !r.fingerprints(all[i-1]) {
				told++
			}
		}
	}
	if told == 0 {
		t.Error("no parent has told its child anything")
	}
}
