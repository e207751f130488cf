package proven_test

import (
	"strings"
	"testing"

	"github.com/matadvisor/matadvisor/internal/proven"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/source"
)

func parent(name string) *sqlbind.Model {
	return sqlbind.NewModel(&source.Node{ID: source.NodeID(name), Kind: source.Source, Name: name, Relation: source.Relation{Name: name}}, nil, catalog)
}

func catalog(name source.Relation) *source.Table {
	columns := map[string]string{"loans": "id:int member_id:int code:text state:text", "members": "id:int tier:text"}[name.Name]
	table := &source.Table{Relation: name}
	for column := range strings.FieldsSeq(columns) {
		name, kind, _ := strings.Cut(column, ":")
		table.Columns = append(table.Columns, source.Column{Name: name, Type: kind})
	}
	return table
}

// given has both ids unique and never NULL, and the state one of two.
func given(*source.Node) []source.Consumer {
	return []source.Consumer{
		{Check: &source.Check{Kind: source.Unique, Column: "id"}},
		{Check: &source.Check{Kind: source.NotNull, Column: "id"}},
		{Check: &source.Check{Kind: source.AcceptedValues, Column: "state", Values: []string{"'a'", "'b'"}}},
	}
}

func TestWhatProvesATestOfX(t *testing.T) {
	for kind, cases := range map[source.CheckKind]map[string]proven.Ground{
		source.Unique: {
			"select code as x, count(*) as n from loans group by 1":                                       proven.Grouped,
			"select code as x, state from loans group by 1, 2":                                            "",
			"select code as x from loans group by rollup (code)":                                          "",
			"select distinct lower(code) as x from loans":                                                 proven.Grouped,
			"select lower(code) as x from loans group by code":                                            "",
			"select code as x from loans union select tier from members":                                  proven.Grouped,
			"select id as x from loans union all select id from members":                                  "",
			"select code as x from loans l qualify row_number() over (partition by code order by id) = 1": proven.Ranked,
			"select code as x from loans l qualify rank() over (partition by code order by id) = 1":       "",
			"select l.id as x from loans l left join members m on m.id = l.member_id":                     proven.ParentTest,
			"select m.id as x from loans l join members m on m.id = l.member_id":                          "",
			"select l.id as x from loans l join members m on m.id = l.member_id or m.tier = l.code":       "",
			"select m.id as x from members m join (select distinct code from loans) c on c.code = m.id":   "",
			"select id as x, explode(code) as part from loans":                                            "",
		},
		source.NotNull: {
			"select code as x from loans where code is not null":                       proven.Filtered,
			"select code as x from loans where code is not null or id = 1":             "",
			"select code as x from loans where code <> all (select tier from members)": "",
			"select l.member_id as x from loans l join members m on m.id = member_id":  proven.Filtered,
			"select m.id as x from loans l left join members m on m.id = l.member_id":  "",
			"select coalesce(code, 'none') as x from loans":                            proven.Computed,
			"select case when id = 1 then 'a' end as x from loans":                     "",
			"select max(id) as x from loans":                                           "",
			"select id as x from loans group by rollup (id)":                           "",
			"select id as x from loans union all select member_id from loans":          "",
		},
		source.AcceptedValues: {
			"select state as x from loans":                                         proven.ParentTest,
			"select case id when 1 then 'a' when 2 then 'c' end as x from loans":   proven.Computed,
			"select case when id = 1 then 'a' else 'd' end as x from loans":        "",
			"select code as x from loans where code in ('a', 'c')":                 proven.Filtered,
			"select code as x from loans where code not in ('a', 'c')":             "",
			"select code as x from loans where code in (select tier from members)": "",
		},
		source.Relationships: {
			"select member_id as x from loans l join members m on m.id = member_id":      proven.Joined,
			"select member_id as x from loans l left join members m on m.id = member_id": "",
		},
	} {
		for sql, want := range cases {
			rows, err := sqlbind.NewModel(&source.Node{SQL: sql}, []*sqlbind.Model{parent("loans"), parent("members")}, catalog).Rows()
			if err != nil {
				t.Fatal(sql, err)
			}
			q, _ := rel.Lower(rows)
			check := &source.Check{Kind: kind, Column: "x", Values: []string{"'a'", "'b'", "'c'"}}
			if kind == source.Relationships {
				check.To, check.Field = "members", "id"
			}
			var got proven.Ground
			if proof := proven.Check(q, check, given); proof != nil {
				got = proof.Grounds[0]
			}
			if got != want {
				t.Errorf("%s of %s: got %q, want %q", kind, sql, got, want)
			}
		}
	}
}
