package prober

import (
	"cmp"
	"iter"
	"regexp"
	"slices"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/prover"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// maxParts is the most columns in a key that nothing declares.
const maxParts = 3

// numberName matches the names, beside those of Config.KeyNames, that a key often has by itself.
var numberName = regexp.MustCompile(`(?i)(^|_)(number|no|num|uuid|guid|pk|code)$`)

// candidates holds what suggests a key for one table. Every key is spelled and ordered as the table does.
type candidates struct {
	columns []source.Column
	// own is the user's key, and grain that of the SQL's GROUP BY. Either may be nil.
	own, grain []string
	declared   [][]string
	// named lists the columns whose names suggest a key, and parts all that may be part of one.
	named, parts []string
	changing     []string
}

func candidatesOf(t prover.Table, c incremental.Config) *candidates {
	k := &candidates{
		columns:  t.Columns,
		own:      byPosition(t.Columns, c.For(&t.Node).Key),
		grain:    byPosition(t.Columns, prover.Grain(t)),
		named:    prover.KeyCandidates(t.Columns, c),
		parts:    prover.KeyParts(t.Columns, c),
		changing: prover.ChangingColumns(t, c),
	}
	for _, part := range k.parts {
		if numberName.MatchString(part) && !slices.Contains(k.named, part) {
			k.named = append(k.named, part)
		}
	}
	for _, declared := range t.Node.Keys {
		if key := byPosition(t.Columns, declared.Columns); key != nil {
			k.declared = append(k.declared, key)
		}
	}
	return k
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

func (k *candidates) changes(column string) bool { return slices.Contains(k.changing, column) }

// keys yields each key to try once, the likeliest first. The user's leads, and those with a column that
// changes come last. Keys that nothing suggests are made only of usable columns.
func (k *candidates) keys(usable func(column string) bool) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		seen := map[string]bool{"": true}
		offer := func(key []string) bool {
			isNew := !seen[joined(key)]
			seen[joined(key)] = true
			return !isNew || yield(key)
		}
		if !offer(k.own) {
			return
		}
		for key := range k.likeliest(func(column string) bool { return usable(column) && !k.changes(column) }) {
			if !slices.ContainsFunc(key, k.changes) && !offer(key) {
				return
			}
		}
		if len(k.changing) > 0 {
			k.likeliest(usable)(offer)
		}
	}
}

// likeliest yields the grain, and then keys with the fewest columns first: declared ones, then by the rank of their parts.
func (k *candidates) likeliest(usable func(column string) bool) iter.Seq[[]string] {
	parts := slices.DeleteFunc(slices.Clone(k.parts), func(name string) bool { return !usable(name) })
	return func(yield func([]string) bool) {
		declaredWith := func(isSize func(int) bool) bool {
			return !slices.ContainsFunc(k.declared, func(key []string) bool { return isSize(len(key)) && !yield(key) })
		}
		if !yield(k.grain) {
			return
		}
		for size := 1; size <= maxParts; size++ {
			from := parts
			if size == 1 && len(parts) > 1 {
				from = k.named
			}
			if !declaredWith(func(n int) bool { return n == size }) {
				return
			}
			for key := range combinations(from, size) {
				if !yield(byPosition(k.columns, key)) {
					return
				}
			}
		}
		declaredWith(func(n int) bool { return n > maxParts })
	}
}

// combinations yields each choice of size names, in order of their ranks.
func combinations(names []string, size int) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		if size == 0 {
			yield(nil)
			return
		}
		for i, first := range names {
			for rest := range combinations(names[i+1:], size-1) {
				if !yield(append([]string{first}, rest...)) {
					return
				}
			}
		}
	}
}

// minimal drops each column of a key without which the rest is still unique. The SQL keeps its grain
// unique for good, while a part of it may be so only for now, so that is cut only to a column that is
// named like a key.
func (k *candidates) minimal(key []string, isUnique func([]string) bool) []string {
	if slices.Equal(key, k.own) {
		return key
	}
	isGrain := slices.Equal(key, k.grain)
	for size := 1; size < len(key) && size <= maxParts; size++ {
		for part := range combinations(key, size) {
			isNamed := size == 1 && slices.Contains(k.named, part[0])
			if (isNamed || !isGrain) && isUnique(part) {
				return part
			}
		}
	}
	return key
}
