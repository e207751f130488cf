package prober

import (
	"context"
	"errors"
	"fmt"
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

// A screening statement counts at most this many columns, or this many composites.
const screenedColumns, screenedComposites = 60, 16

var errCapped = errors.New("the cap on statements was reached")

// FindKey searches the warehouse for a table's key, and returns the table with its Key and its
// Columns as they are now. It costs a few scans of the table.
//
// Approximate counts only choose what to count exactly: they err by about 2%, and can prove nothing.
func FindKey(ctx context.Context, w source.Warehouse, t prover.Table, c incremental.Config, limits probe.Config) (prover.Table, error) {
	ctx, cancel := bound(limits, ctx)
	defer cancel()
	stored, err := open(ctx, w, t.Node.Relation)
	if err != nil {
		return t, err
	}
	for i, column := range stored.columns {
		known, _ := source.FindColumn(t.Columns, column.Name)
		stored.columns[i].NotNull = column.NotNull || known.NotNull
	}
	t.Columns = stored.columns
	s := &search{table: stored, subject: t.Node.Relation, likely: candidatesOf(t, c), threshold: limits.Threshold, left: limits.MaxStatements, distinct: map[string]int64{}}
	err = s.run(ctx)
	if err != nil && !errors.Is(err, errCapped) {
		return t, err
	}
	// What was just counted outranks an earlier test.
	fresh := t
	fresh.Node.Keys = nil
	for _, k := range t.Node.Keys {
		fresh.Node.Keys = append(fresh.Node.Keys, source.DeclaredKey{Columns: k.Columns})
	}
	t.Key = Prove(fresh, s.counts, c)
	if len(t.Key.Columns) > 0 {
		return t, nil
	}
	switch {
	case err != nil:
		t.Key.Evidence = fmt.Sprintf("no key was found within the cap of %s", plural.Count(limits.MaxStatements, "statement"))
	case s.rows == 0:
		t.Key.Evidence = "the table is empty, which proves nothing"
	case len(s.counts) == 0:
		t.Key.Evidence = "no set of up to three columns is unique and free of NULLs in " + plural.Agree(figure.Grouped(s.rows), "row", "rows")
	}
	return t, nil
}

type search struct {
	*table
	subject   source.Relation
	likely    *candidates
	threshold float64
	left      int
	rows      int64
	// distinct holds the approximate cardinality of each screened column that has no NULL.
	distinct map[string]int64
	counts   []source.KeyCount
}

func (s *search) scan(ctx context.Context, list []string, rest string, want int) ([]int64, error) {
	if s.left--; s.left < 0 {
		return nil, errCapped
	}
	return s.numbers(ctx, "select "+strings.Join(list, ",\n  ")+"\n"+rest, want)
}

func (s *search) approximate(expression string) string {
	if s.dialect == redshiftquirks.Redshift {
		return "approximate count(distinct " + expression + ")"
	}
	return "count(distinct " + expression + ")"
}

func (s *search) promising(distinct float64) bool { return distinct >= s.threshold*float64(s.rows) }

// mayBeUnique reports whether a key's columns have enough distinct values between them.
func (s *search) mayBeUnique(key []string) bool {
	product := 1.0
	for _, column := range key {
		product *= float64(s.distinct[column])
	}
	return s.promising(product)
}

func (s *search) isCounted(key []string) bool {
	return slices.ContainsFunc(s.counts, func(count source.KeyCount) bool { return slices.Equal(count.Columns, key) })
}

func (s *search) run(ctx context.Context) error {
	if err := s.screenColumns(ctx); err != nil || s.rows == 0 {
		return err
	}
	for _, key := range [][]string{s.likely.own, s.likely.grain} {
		if len(key) == 0 {
			continue
		}
		if found, err := s.prove(ctx, key); found || err != nil {
			return err
		}
	}
	var batch [][]string
	// A column with one value adds nothing to a key.
	for key := range s.likely.keys(func(column string) bool { return s.distinct[column] > 1 || s.rows == 1 }) {
		if !s.mayBeUnique(key) || s.isCounted(key) {
			continue
		}
		if len(batch) == screenedComposites || len(batch) > 0 && len(batch[0]) != len(key) {
			if found, err := s.try(ctx, batch); found || err != nil {
				return err
			}
			batch = nil
		}
		batch = append(batch, key)
	}
	_, err := s.try(ctx, batch)
	return err
}

func (s *search) screenColumns(ctx context.Context) error {
	var names []string
	for _, name := range slices.Concat(s.likely.own, s.likely.grain, slices.Concat(s.likely.declared...), s.likely.parts) {
		if column, _ := source.FindColumn(s.columns, name); !slices.Contains(names, name) && len(names) < screenedColumns && column.Class() != source.Opaque {
			names = append(names, name)
		}
	}
	list := []string{"count(*)"}
	for _, name := range names {
		quoted := redshiftquirks.QuoteName(name)
		list = append(list, "count("+quoted+")", s.approximate(quoted))
	}
	n, err := s.scan(ctx, list, "from "+s.quoted, len(list))
	if err != nil {
		return err
	}
	s.rows = n[0]
	for i, name := range names {
		if n[1+2*i] == s.rows {
			s.distinct[name] = n[2+2*i]
		}
	}
	return nil
}

// try counts a batch of keys of one size exactly, in order, after screening composites in one pass.
func (s *search) try(ctx context.Context, batch [][]string) (found bool, err error) {
	var screened []int64
	if len(batch) > 1 && len(batch[0]) > 1 {
		var list []string
		for _, key := range batch {
			var parts []string
			for _, name := range key {
				column, _ := source.FindColumn(s.columns, name)
				parts = append(parts, "md5("+s.text(redshiftquirks.QuoteName(name), column)+")")
			}
			list = append(list, s.approximate(strings.Join(parts, " || ")))
		}
		if screened, err = s.scan(ctx, list, "from "+s.quoted, len(list)); err != nil {
			return false, err
		}
	}
	for i, key := range batch {
		if screened != nil && !s.promising(float64(screened[i])) {
			continue
		}
		found, err = s.prove(ctx, key)
		if found || err != nil {
			return found, err
		}
	}
	return false, nil
}

// prove counts a key exactly and, if it is unique, each part of it that might do alone.
func (s *search) prove(ctx context.Context, key []string) (found bool, err error) {
	found, err = s.count(ctx, key)
	if !found {
		return false, err
	}
	s.likely.minimal(key, func(part []string) (isUnique bool) {
		if err == nil && s.mayBeUnique(part) && !s.isCounted(part) {
			isUnique, err = s.count(ctx, part)
		}
		return isUnique
	})
	return true, err
}

func (s *search) count(ctx context.Context, key []string) (bool, error) {
	list, rest := countSQL(s.quoted, key)
	n, err := s.scan(ctx, []string{list}, rest, 3)
	if err != nil {
		return false, err
	}
	count := source.KeyCount{Relation: s.subject, Columns: key, Rows: n[0], Distinct: n[1], Nulls: n[2]}
	s.counts = append(s.counts, count)
	return count.Unique(), nil
}
