package slicing_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/matadvisor/matadvisor/internal/slicing"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/source"
)

// A case in testdata is a line "== title", the SQL, and then lines of the form "QUESTION -> ANSWER".
// The questions are "key COLUMNS", "best", "columns", "outside" and "lasts".

var tables = map[string]string{
	"loans":      "loan_id:int member_id:int title_id:int status:text fee:numeric rate:float code:text loaned_at:timestamp",
	"members":    "member_id:bigint tier:text referrer_id:int joined_on:date",
	"titles":     "title_id:int publisher_id:int genre:text",
	"publishers": "publisher_id:int name:text",
	"fines":      "member_id:int cents:int day:text",
	"terms":      "term:text starts_on:date ends_on:date",
}

func catalog(name source.Relation) *source.Table {
	table := &source.Table{Relation: name}
	for column := range strings.FieldsSeq(tables[name.Name]) {
		name, kind, _ := strings.Cut(column, ":")
		table.Columns = append(table.Columns, source.Column{Name: name, Type: kind})
	}
	return table
}

func lower(t *testing.T, sql string) (*rel.Query, *rel.Unsupported) {
	t.Helper()
	rows, err := sqlbind.NewModel(&source.Node{SQL: sql}, nil, catalog).Rows()
	if err != nil {
		t.Fatal(err)
	}
	return rel.Lower(rows)
}

func TestCases(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("there are no cases")
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, block := range strings.Split("\n"+string(text), "\n== ")[1:] {
			title, body, _ := strings.Cut(block, "\n")
			t.Run(filepath.Base(file)+"/"+title, func(t *testing.T) { runCase(t, body) })
		}
	}
}

func runCase(t *testing.T, body string) {
	var sql string
	var checks []string
	for line := range strings.Lines(body) {
		if strings.Contains(line, " -> ") {
			checks = append(checks, strings.TrimSpace(line))
		} else {
			sql += line
		}
	}
	if checks == nil {
		t.Fatal("the case asks nothing")
	}
	q, unsupported := lower(t, sql)
	for _, check := range checks {
		question, want, _ := strings.Cut(check, " -> ")
		got := fmt.Sprint(unsupported)
		if unsupported == nil {
			got = answer(q, strings.Fields(question))
		}
		if got != want {
			t.Errorf("%s:\n got %s\nwant %s", question, got, want)
		}
	}
}

func answer(q *rel.Query, question []string) string {
	switch question[0] {
	case "key":
		var key []*rel.Column
		for _, name := range question[1:] {
			key = append(key, q.Column(name))
		}
		return roles(slicing.Slice(q, key))
	case "best":
		plan := slicing.Choose(q, slicing.Hints{})
		if plan.Key == nil && plan.Stop != nil {
			return "none, for " + string(plan.Stop.Cause)
		}
		return names(plan.Key)
	case "columns":
		return columns(q)
	case "outside":
		return outside(q, question[1:])
	}
	lasting, why := slicing.Lasts(q)
	if why != nil {
		return "no, for " + string(why.Cause)
	}
	return fmt.Sprintf("folds %v, filters %s", lasting.Folds, names(lasting.Filtered))
}

func names(columns []*rel.Column) string {
	var list []string
	for _, column := range columns {
		list = append(list, column.Name)
	}
	slices.Sort(list)
	return "(" + strings.Join(list, " ") + ")"
}

func roles(plan slicing.Plan) string {
	var list []string
	for _, use := range plan.Uses {
		role := "whole"
		switch use.Role {
		case slicing.Keyed:
			role = "by"
			for _, part := range use.Key {
				role += " " + part.SQL()
			}
		case slicing.LookedUp:
			role = fmt.Sprintf("%s from %s.%s", use.Match.SQL(), use.From.Use.Scan.Table.Relation.Name, use.From.Value.SQL())
		case slicing.Whole:
		}
		list = append(list, use.Scan.Table.Relation.Name+" "+role)
	}
	return strings.Join(list, "; ")
}

func columns(q *rel.Query) string {
	var list []string
	for _, scan := range q.Scans {
		read := names(scan.Columns)
		if scan.AllColumns {
			read = "*"
		}
		list = append(list, scan.Table.Relation.Name+" "+read)
	}
	return strings.Join(list, "; ")
}

func outside(q *rel.Query, audit []string) string {
	dates, obstacles := slicing.Outside(q, audit)
	var list []string
	for _, date := range dates {
		list = append(list, date.SQL)
	}
	for _, obstacle := range obstacles {
		list = append(list, string(obstacle.Cause)+" "+obstacle.Name)
	}
	if list == nil {
		return "nothing"
	}
	return strings.Join(list, "; ")
}
