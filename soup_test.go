package matadvisor_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/source"
)

// Fuzzing by bytes seldom gets past the tokenizer, so this splices the words of real queries.
func TestGarbledSQLIsSurvivedAndNeverReady(t *testing.T) {
	words := strings.Fields(`with recursive r ( a ) as ( select distinct top 1 t . at , case when a then 'x' else b || 'y' end , count ( distinct c ) over ( partition by at order by b ) ,
		cast ( oid as int ) , json_parse ( a ) , date_trunc ( 'day' , at ) :: date as at , * from pg_class t left join ( s . u join v using ( a ) ) on t . a = u . a , t . items i
		where not exists ( select 1 from r ) and u . a is null group by 1 union all ( select * from r ) ) select at from r qualify 1 limit 5 ;`)
	random := rand.New(rand.NewPCG(1, 1))
	for range map[bool]int{true: 300, false: 3000}[testing.Short()] {
		garbled := append([]string{}, words...)
		for range 1 + random.IntN(4) {
			from, to, n := random.IntN(len(garbled)), random.IntN(len(words)), random.IntN(4)
			garbled = append(append(garbled[:from:from], words[to:min(to+n, len(words))]...), garbled[min(from+random.IntN(30), len(garbled)):]...)
			garbled = append(garbled, "")
		}
		sql := strings.Join(garbled, " ")
		if open := strings.Count(sql, "(") - strings.Count(sql, ")"); open > 0 {
			sql = strings.ReplaceAll(sql, ";", "") + strings.Repeat(")", open)
		}
		n := source.Node{ID: "m", Name: "m", Materialized: []source.Materialization{source.AsView, source.AsTable}[random.IntN(2)], SQL: sql}
		m := &source.Memory{DBT: source.Project{Nodes: []source.Node{n}}, Log: []source.Statement{statement(1, "m")}}
		m.Log[0].Text = sql
		must(matadvisor.Analyze(t.Context(), m.Sources(), matadvisor.DefaultConfig()))
		if hazards := incremental.NewDefinition(&n).Hazards("at"); len(hazards) == 0 && strings.Contains(sql, "distinct c ) over ( partition by at order by b )") {
			t.Fatalf("no hazard in: %s", sql)
		}
	}
}
