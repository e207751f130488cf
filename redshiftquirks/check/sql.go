package check

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/matadvisor/matadvisor/internal/longrun"
	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// trap is a known error that can be found in a block of SQL that holds one of the clues.
type trap struct {
	code     string
	severity Severity
	doc      string
	find     func(n *source.Node, b *sqltext.Block) (sqltext.Token, bool)
	clues    []string
}

var traps = []trap{
	{"uncast_oid", Error, "A table model selects a catalog's oid without a cast.", uncastOID, []string{"pg_", "svv_"}},
	{"distinct_window", Error, "A model has DISTINCT in a window aggregate.", distinctWindow, []string{"distinct"}},
	{"super_join", Error, "A model joins straight on an unnested SUPER value.", superJoin, []string{"join"}},
	{"uncast_case", Info, "A table model selects an uncast CASE that mixes string literals with concatenated text.", uncastCase, []string{"||"}},
}

func sqlRules() (rules []Rule) {
	for i, t := range traps {
		rules = append(rules, modelRule(source.Code(t.code), t.severity, t.doc, func(in *Input, n *source.Node) verdict { return in.trapsOf(n)[i] }))
	}
	return append(rules, Rule{"failed_statements", Warning, "Statements in the log failed with an error that has a known remedy.", failedStatements})
}

func knownError(code string) redshiftquirks.KnownError {
	known := redshiftquirks.KnownErrors()
	return known[slices.IndexFunc(known, func(e redshiftquirks.KnownError) bool { return e.Code == code })]
}

// trapsOf returns each trap's verdict on a model. Most models hold a clue, so the first call reads
// them all side by side, and keeps no parse.
func (in *Input) trapsOf(n *source.Node) []verdict {
	if in.traps == nil {
		nodes := in.Graph.Nodes()
		in.traps = make(map[*source.Node][]verdict, len(nodes))
		for _, n := range nodes {
			in.traps[n] = make([]verdict, len(traps))
		}
		_ = longrun.Each(in.ctx, len(nodes), func(i int) { findTraps(nodes[i], in.traps[nodes[i]]) }) // RunContext returns the context's error
	}
	return in.traps[n]
}

// findTraps flags the first block in which it finds each.
func findTraps(n *source.Node, verdicts []verdict) {
	lower, parse := strings.ToLower(n.SQL), sync.OnceValue(func() *sqltext.Query { return sqltext.Parse(n.SQL) })
	for i, t := range traps {
		if !holdsAny(lower, t.clues) {
			continue
		}
		for _, b := range ownBlocks(parse()) {
			if at, ok := t.find(n, b); ok {
				e := knownError(t.code)
				verdicts[i] = found(e.Remedy, "Line %d of its compiled SQL: %s (SQLSTATE %s).", sqltext.Line(n.SQL, at), e.Cause, e.SQLState)
				break
			}
		}
	}
}

func isCTAS(n *source.Node) bool {
	return (n.Is(source.AsTable) || n.Is(source.AsIncremental)) && !n.Config.Contract
}

func uncastOID(n *source.Node, b *sqltext.Block) (sqltext.Token, bool) {
	for _, item := range b.Items {
		column, plain := item.Expr.Column()
		if !b.Output || !isCTAS(n) || !plain || item.Expr.Index("::") >= 0 || item.Expr[0].Is("cast") {
			continue
		}
		for _, src := range b.From {
			kind := systemKind(source.Relation(src.Name))
			isOID := kind == redshiftquirks.Catalog && (strings.HasSuffix(column.Name, "oid") || strings.HasSuffix(column.Name, "relid") || column.Name == "relnamespace") ||
				src.Name.Name == "svv_table_info" && kind == redshiftquirks.State && column.Name == "table_id"
			if isOID && src.Blocks == nil && (column.Schema == "" || column.Schema == src.Alias) {
				return item.Expr[0], true
			}
		}
	}
	return sqltext.Token{}, false
}

func distinctWindow(_ *source.Node, b *sqltext.Block) (sqltext.Token, bool) {
	for _, w := range b.Own.Windows() {
		if w.Call.At(2).Is("distinct") && !w.Call[0].Is("listagg") { // LISTAGG's window form does take it
			return w.Call[0], true
		}
	}
	return sqltext.Token{}, false
}

func superJoin(_ *source.Node, b *sqltext.Block) (sqltext.Token, bool) {
	aliases, unnested := map[string]bool{}, map[string]bool{}
	for _, src := range b.From {
		for i, t := range src.On {
			end := i + 1
			for src.On.At(end).Is(".") {
				end += 2
			}
			if t.IsName() && unnested[t.Text] && !src.On.At(i-1).Is(".") && (src.On.At(end).Is("=") || src.On.At(i-1).Is("=") && !src.On.At(end).Is("::")) {
				return t, true
			}
		}
		unnested[src.Alias] = aliases[src.Name.Schema] && src.Name.Database == ""
		aliases[src.Alias] = src.Alias != ""
	}
	return sqltext.Token{}, false
}

// uncastCase wants a branch that is a bare literal and one that concatenates: a CASE of literals alone is sized by the longest.
func uncastCase(n *source.Node, b *sqltext.Block) (sqltext.Token, bool) {
	for _, item := range b.Items {
		e := item.Expr
		if !b.Output || !isCTAS(n) || !e.At(0).Is("case") || !e.At(len(e)-1).Is("end") {
			continue
		}
		var literal, joined, inResult bool
		for i, t := range e {
			inResult = t.IsAny("then", "else") || inResult && !t.Is("when")
			literal = literal || t.Kind == sqltext.String && e[i-1].IsAny("then", "else") && e[i+1].IsAny("when", "else", "end")
			joined = joined || inResult && t.Is("||")
		}
		if literal && joined {
			return e[0], true
		}
	}
	return sqltext.Token{}, false
}

func failedStatements(in *Input) (findings []Finding) {
	for _, failure := range in.Usage.Failures {
		e := knownError(failure.Code)
		f := Finding{Message: fmt.Sprintf("%d statements failed because %s (SQLSTATE %s).", failure.Count, e.Cause, e.SQLState), Fix: e.Remedy}
		if n := in.Graph.Node(failure.Node); n != nil {
			f.Model, f.Relation = n.ID, n.Relation
		}
		findings = append(findings, f)
	}
	return findings
}
