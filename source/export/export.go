// Package export reads a folder or a zip of exported system views, as delimited text, JSON or Parquet.
//
// Each view is one file or a set of parts, named after it: sys_query_history.csv, or
// sys_query_detail0000_part_00.gz. Columns are found by header. A view that is absent gives a
// warning; a value that cannot be read gives an error with its file, line and column.
package export

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"

	"github.com/matadvisor/matadvisor/internal/sysview"
	"github.com/matadvisor/matadvisor/source"
)

// Options adjusts reading. The zero value suits most exports.
type Options struct {
	// Null is the text of UNLOAD's NULL AS, when that is not one of the usual markers.
	Null string
	// Warehouse names the warehouse, so that a history can refuse another's rows.
	Warehouse string
	// Progress is called as the log's files are indexed.
	Progress func(source.Progress)
}

// Source is an export folder. It is safe for concurrent use, and keeps an index of the log for as
// long as the log's files stay the same.
type Source struct {
	fsys    fs.FS
	root    string
	options Options
	// stepBudget is how many bytes of packed steps are held, rather than read a second time.
	stepBudget int
	blockSize  int

	// indexing is a lock on log that a cancelled caller need not wait for.
	indexing chan struct{}
	log      *logIndex
}

// New reads the export at the root of fsys.
func New(fsys fs.FS, options Options) *Source {
	return NewAt(fsys, ".", options)
}

// NewAt reads the export in a folder or a zip file of fsys.
func NewAt(fsys fs.FS, name string, options Options) *Source {
	return &Source{fsys: fsys, root: name, options: options, stepBudget: 160 << 20, blockSize: usualBlockSize, indexing: make(chan struct{}, 1)}
}

// Sources offers the export for all that it holds. The caller adds the Manifest.
func (s *Source) Sources() source.Sources {
	return source.Sources{Catalog: s, QueryLog: s, Billing: s, KeyCounts: s}
}

// editorRows is where Query Editor v2 cuts a result by default, and editorBytes where it cuts a download.
const editorRows, editorBytes = 100, 5_000_000

const spreadsheetRows = 1<<20 - 1

// judge warns of a view that is absent, or whose size is exactly an editor's limit.
func judge(v *sysview.View, files []file, rows map[string]int) (warnings []source.Warning) {
	if len(files) == 0 && v.Optional {
		return nil
	}
	if len(files) == 0 {
		return []source.Warning{sysview.Absent("", v)}
	}
	// An empty file is what a failed export leaves. Only a header says that the view had no rows, as some may.
	empty := !slices.ContainsFunc(files, func(f file) bool { return f.size > 0 })
	if empty || len(rows) == 0 && (v == sysview.TableInfo || v == sysview.Columns) {
		return []source.Warning{v.Missing("has no rows in "+files[0].name, "Export it again.")}
	}
	for _, f := range files {
		n := rows[f.name]
		sizeCut := len(files) == 1 && (f.size > editorBytes-8192 && f.size <= editorBytes || f.size > 5<<20-8192 && f.size <= 5<<20)
		isLog := v == sysview.History || v == sysview.Detail
		isRound := n == editorRows || isLog && slices.Contains([]int{1000, 5000, 10_000, 50_000, 100_000}, n)
		if isRound && len(files) == 1 || sizeCut || n == spreadsheetRows {
			warnings = append(warnings, source.Warnf(source.RowLimit,
				"%s has %d rows in %d bytes, which is where editors cut a result. If it was cut, switch the limit off or use UNLOAD.", f.name, n, f.size))
		}
	}
	return warnings
}

// each reads a small view row by row.
func (s *Source) each(ctx context.Context, l *listing, v *sysview.View, fn func(*sysview.Row)) ([]source.Warning, error) {
	files := l.files[v]
	rows := map[string]int{}
	detach := func(p *parser, b *block) error {
		*b = *p.block
		b.data = slices.Clone(p.data)
		return nil
	}
	p := s.parser(v)
	copies := snapshots{seen: map[string]snapshotRow{}}
	err := scan(ctx, s, v, files, func() decoder[block] { return detach }, func(b *block) error {
		p.block = b
		return p.rows(func(r *sysview.Row) {
			rows[b.file.name]++
			if len(files) > 1 {
				copies.add(b.file.name, r)
			}
			fn(r)
		})
	})
	return judge(v, files, rows), cmp.Or(err, copies.err)
}

// snapshots finds two files that say different things of one table or column, as two downloads of a view do.
type snapshots struct {
	seen map[string]snapshotRow
	err  error
}

type snapshotRow struct{ file, content string }

func (s *snapshots) add(file string, r *sysview.Row) {
	subject, content := r.Subject()
	if subject == "" || s.err != nil {
		return
	}
	if first, isKnown := s.seen[subject]; isKnown && first.file != file && first.content != content {
		s.err = fmt.Errorf("%s and %s differ about %q, so they were exported at different times: keep the newer one", first.file, file, subject)
	}
	s.seen[subject] = snapshotRow{file, content}
}

// Inventory implements source.Catalog.
func (s *Source) Inventory(ctx context.Context) (*source.Inventory, error) {
	l, err := s.list(ctx)
	if err != nil {
		return nil, err
	}
	catalog := sysview.NewCatalog()
	var warnings []source.Warning
	for _, v := range sysview.CatalogViews {
		more, err := s.each(ctx, l, v, catalog.Add)
		if err != nil {
			return nil, err
		}
		warnings = append(warnings, more...)
	}
	inventory := catalog.Inventory()
	inventory.Warnings = warnings
	inventory.ShowsPolicies = len(l.files[sysview.RowPolicies]) > 0 && len(l.files[sysview.Masking]) > 0
	return inventory, nil
}

// Bill implements source.Billing.
func (s *Source) Bill(ctx context.Context, w source.Window) (source.Bill, error) {
	l, err := s.list(ctx)
	if err != nil {
		return source.Bill{}, err
	}
	var periods []source.BillingPeriod
	warnings, err := s.each(ctx, l, sysview.Usage, func(r *sysview.Row) {
		if p := r.Period(); p.In(w) {
			periods = append(periods, p)
		}
	})
	if err != nil {
		return source.Bill{}, err
	}
	periods, err = sysview.DistinctPeriods(periods)
	return source.Bill{Periods: periods, Warnings: warnings}, err
}

// Counts implements source.KeyCounts.
func (s *Source) Counts(ctx context.Context) (source.Counts, error) {
	l, err := s.list(ctx)
	if err != nil {
		return source.Counts{}, err
	}
	var keys []source.KeyCount
	warnings, err := s.each(ctx, l, sysview.KeyCounts, func(r *sysview.Row) { keys = append(keys, r.KeyCount()) })
	if err != nil {
		return source.Counts{}, err
	}
	return source.Counts{Keys: keys, Warnings: warnings}, nil
}
