// Package probe asks the warehouse what a log cannot tell: which columns are a table's key, and
// whether an incremental config would leave the same rows as a rebuild.
//
// It writes SQL that Redshift and PostgreSQL both accept, and runs it through a [source.Warehouse].
// [Prove] and [CountsSQL] need no warehouse.
package probe

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Config bounds the cost of probes. A zero is a real 0; see DefaultConfig.
type Config struct {
	// Threshold is the approximate share of distinct values at which a key is worth counting exactly.
	Threshold float64
	// MaxStatements caps the scans of one table in search of its key.
	MaxStatements int
	// Concurrency is how many tables are probed at once. Above 1 it needs a warehouse with a pool.
	Concurrency int
	// MaxRehearsals caps the models rehearsed in one analysis, and MaxOverlapDays the lookbacks tried.
	MaxRehearsals, MaxOverlapDays int
	// Timeout bounds one table's probe or rehearsal. Zero sets no bound.
	Timeout time.Duration
}

// DefaultConfig returns the defaults.
func DefaultConfig() Config {
	return Config{Threshold: 0.95, MaxStatements: 20, Concurrency: 1, MaxRehearsals: 10, MaxOverlapDays: 30, Timeout: 30 * time.Minute}
}

// declared returns the keys that the user, tests and constraints name, as far as the table has their columns.
func declared(t incremental.Table, c incremental.Config) (keys [][]string) {
	lists := [][]string{c.For(&t.Node).Key}
	for _, k := range t.Node.Keys {
		lists = append(lists, k.Columns)
	}
	for _, list := range lists {
		if key := byPosition(t.Columns, list); len(key) > 0 && !slices.ContainsFunc(keys, func(k []string) bool { return slices.Equal(k, key) }) {
			keys = append(keys, key)
		}
	}
	return keys
}

// byPosition spells and orders names as the table does. It returns nil if the table lacks one.
func byPosition(columns []source.Column, names []string) (key []string) {
	for _, name := range names {
		if len(columns) == 0 {
			key = append(key, redshiftquirks.FoldName(name))
			continue
		}
		column, ok := source.FindColumn(columns, name)
		if !ok {
			column, ok = source.FindColumn(columns, redshiftquirks.FoldName(name))
		}
		if !ok {
			return nil
		}
		key = append(key, column.Name)
	}
	position := func(name string) int {
		return slices.IndexFunc(columns, func(c source.Column) bool { return c.Name == name })
	}
	slices.SortFunc(key, func(a, b string) int { return cmp.Or(cmp.Compare(position(a), position(b)), cmp.Compare(a, b)) })
	return slices.Compact(key)
}

// keys yields the keys to try: the fewest columns first, then declared ones, then by the rank of their parts.
func keys(t incremental.Table, c incremental.Config, usable func(column string) bool) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		own, parts := declared(t, c), slices.DeleteFunc(incremental.KeyParts(t.Columns, c), func(name string) bool { return !usable(name) })
		var combine func(from []string, key []string, size int) bool
		combine = func(from []string, key []string, size int) bool {
			if len(key) == size {
				key = byPosition(t.Columns, key)
				return slices.ContainsFunc(own, func(k []string) bool { return slices.Equal(k, key) }) || yield(key)
			}
			for i, name := range from {
				if !combine(from[i+1:], append(key, name), size) {
					return false
				}
			}
			return true
		}
		for size := 1; size <= 4; size++ {
			for _, key := range own {
				if min(len(key), 4) == size && !yield(key) {
					return
				}
			}
			from := parts
			if size == 1 && len(parts) > 1 {
				from = incremental.KeyCandidates(t.Columns, c)
			}
			if size <= 3 && !combine(from, nil, size) {
				return
			}
		}
	}
}

// proofs is what counts and tests say of a table's sets of columns, by their joined names.
type proofs struct {
	proven, refuted map[string]string
	counted         map[string]bool
}

func gather(t incremental.Table, counts []source.KeyCount) proofs {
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
			p.refuted[name] = fmt.Sprintf("%d distinct values and %d NULLs in %d rows", k.Distinct, k.Nulls, k.Rows)
		default:
			p.proven[name] = fmt.Sprintf("an exact count found no duplicate and no NULL in %d rows", k.Rows)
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
func ProveColumns(t incremental.Table, counts []source.KeyCount, columns []string) incremental.Key {
	return gather(t, counts).judge(byPosition(t.Columns, columns))
}

// Prove finds a table's key among exact counts and passed dbt tests.
func Prove(t incremental.Table, counts []source.KeyCount, c incremental.Config) incremental.Key {
	p := gather(t, counts)
	if own := p.judge(byPosition(t.Columns, c.For(&t.Node).Key)); own.Columns != nil {
		return own
	}
	for key := range keys(t, c, func(column string) bool { return p.counted[column] }) {
		found := p.judge(key)
		if found.Columns == nil {
			continue
		}
		for _, column := range key { // a part that is unique alone makes the rest needless
			if alone := p.judge([]string{column}); alone.Columns != nil {
				return alone
			}
		}
		return found
	}
	for _, name := range append(incremental.KeyCandidates(t.Columns, c), slices.Sorted(maps.Keys(p.refuted))...) {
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
func CountsSQL(tables []incremental.Table, c incremental.Config, limits Config) string {
	var parts []string
	text := func(s string) string { return redshiftquirks.QuoteString(s) + "::varchar(512)" }
	for _, t := range tables {
		r, left := t.Node.Relation, limits.MaxStatements
		for key := range keys(t, c, func(string) bool { return true }) {
			if left--; left < 0 || len(t.Key.Columns) > 0 {
				break
			}
			names := slices.Clone(key)
			for i, name := range names {
				if strings.ContainsAny(name, `,"`) {
					names[i] = redshiftquirks.QuoteName(name)
				}
			}
			list, rest := countSQL(redshiftquirks.QuoteName(r.Database, r.Schema, r.Name), key)
			parts = append(parts, fmt.Sprintf("select %s as \"database\", %s as \"schema\", %s as \"table\", %s as \"columns\",\n  %s\n%s",
				text(r.Database), text(r.Schema), text(r.Name), text(strings.Join(names, ",")), list, rest))
		}
	}
	if parts == nil {
		return ""
	}
	return redshiftquirks.LabelComment + "\n" + strings.Join(parts, "\nunion all\n") + ";\n"
}
