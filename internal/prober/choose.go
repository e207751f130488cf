// Package prober asks the warehouse what a log cannot tell: which columns are a table's key, how its
// filter column behaves, and whether an incremental config would leave the same rows as a rebuild.
//
// It writes SQL that Redshift and PostgreSQL both accept, and runs it through a [source.Warehouse].
// [Prove] and [CountsSQL] need no warehouse.
package prober

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/figure"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/internal/prover"
	"github.com/matadvisor/matadvisor/probe"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// proofs is what counts and tests say of a table's sets of columns, by their joined names.
type proofs struct {
	proven, refuted map[string]string
	counted         map[string]bool
}

func gather(t prover.Table, counts []source.KeyCount) proofs {
	p := proofs{map[string]string{}, map[string]string{}, map[string]bool{}}
	for _, k := range t.Node.Keys {
		if name := joined(byPosition(t.Columns, k.Columns)); k.Refuted {
			p.refuted[name] = "a dbt test found duplicates or NULLs"
		} else if k.Proven {
			p.proven[name] = "dbt's tests of uniqueness and NOT NULL passed on all rows"
		}
	}
	for _, k := range counts {
		key := byPosition(t.Columns, k.Columns)
		switch name := joined(key); {
		case k.Relation != t.Node.Relation:
		case k.Rows == 0:
			p.refuted[name] = "the table is empty, which proves nothing"
		case !k.Unique():
			p.refuted[name] = fmt.Sprintf("%s and %s in %s",
				plural.Count(k.Distinct, "distinct value"), plural.Count(k.Nulls, "NULL"), plural.Count(k.Rows, "row"))
		default:
			p.proven[name] = "an exact count found no duplicate and no NULL in " + plural.Agree(figure.Grouped(k.Rows), "row", "rows")
			for _, column := range key {
				p.counted[column] = true
			}
		}
	}
	delete(p.proven, "") // of columns that the table no longer has
	delete(p.refuted, "")
	return p
}

func joined(key []string) string { return strings.Join(key, ", ") }

// judge lets evidence against a key outweigh evidence for it.
func (p proofs) judge(key []string) incremental.Key {
	name := joined(key)
	if why := p.refuted[name]; why != "" {
		return incremental.Key{Evidence: "(" + name + ") is no key: " + why, Refuted: true}
	}
	if why := p.proven[name]; why != "" {
		return incremental.Key{Columns: key, Evidence: "(" + name + "): " + why}
	}
	return incremental.Key{Evidence: "no exact count or passed dbt test covers a key"}
}

// ProveColumns says whether exact counts or passed dbt tests prove that these columns are a key.
func ProveColumns(t prover.Table, counts []source.KeyCount, columns []string) incremental.Key {
	return gather(t, counts).judge(byPosition(t.Columns, columns))
}

// Prove finds a table's key among exact counts and passed dbt tests. It tries the grain of the SQL first,
// prefers columns that never change, and leaves out any that the key can do without.
func Prove(t prover.Table, counts []source.KeyCount, c incremental.Config) incremental.Key {
	if len(counts) == 0 && len(t.Node.Keys) == 0 {
		return proofs{}.judge(nil)
	}
	p, likely := gather(t, counts), candidatesOf(t, c)
	isUnique := func(key []string) bool { return p.judge(key).Columns != nil }
	for key := range likely.keys(func(column string) bool { return p.counted[column] }) {
		if isUnique(key) {
			return p.judge(likely.minimal(key, isUnique))
		}
	}
	for _, name := range append(prover.KeyCandidates(t.Columns, c), slices.Sorted(maps.Keys(p.refuted))...) {
		if verdict := p.judge([]string{name}); verdict.Refuted {
			return verdict
		}
	}
	return p.judge(nil)
}

// countSQL counts a key exactly. COUNT takes one expression, so composites go through GROUP BY.
func countSQL(from string, key []string) (list, rest string) {
	quoted := make([]string, len(key))
	for i, name := range key {
		quoted[i] = redshiftquirks.QuoteName(name)
	}
	return "coalesce(sum(g.copies), 0)::bigint as row_count, count(*) as distinct_count, coalesce(sum(g.copies * g.has_null), 0)::bigint as null_count",
		fmt.Sprintf("from (select count(*) as copies, max(case when %s is null then 1 else 0 end) as has_null from %s group by %s) as g",
			strings.Join(quoted, " is null or "), from, strings.Join(quoted, ", "))
}

// CountsSQL writes one query whose result, saved as key_counts.csv, proves or refutes the likeliest
// keys of each table that has none yet. It returns "" when there is nothing to count.
func CountsSQL(tables []prover.Table, c incremental.Config, limits probe.Config) string {
	var parts []string
	text := func(s string) string { return redshiftquirks.QuoteString(s) + "::varchar(512)" }
	for _, t := range tables {
		r, left, likely := t.Node.Relation, limits.MaxStatements, candidatesOf(t, c)
		if len(t.Key.Columns) > 0 && !slices.ContainsFunc(t.Key.Columns, likely.changes) {
			continue
		}
		for key := range likely.keys(func(string) bool { return true }) {
			if left--; left < 0 {
				break
			}
			names := slices.Clone(key)
			for i, name := range names {
				if strings.ContainsAny(name, `,"`) {
					names[i] = redshiftquirks.QuoteName(name)
				}
			}
			list, rest := countSQL(redshiftquirks.QuoteName(r.Database, r.Schema, r.Name), key)
			parts = append(parts, fmt.Sprintf("select %s as \"database\", %s as \"schema\", %s as \"table\", %s as \"columns\",\n  %s, current_date::timestamp as counted_on\n%s",
				text(r.Database), text(r.Schema), text(r.Name), text(strings.Join(names, ",")), list, rest))
		}
	}
	if parts == nil {
		return ""
	}
	return redshiftquirks.LabelComment + "\n" + strings.Join(parts, "\nunion all\n") + ";\n"
}
