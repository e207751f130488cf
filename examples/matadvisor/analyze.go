package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/materialization/patch"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/dbt"
	"github.com/matadvisor/matadvisor/source/export"
	"github.com/matadvisor/matadvisor/source/history"
	"github.com/matadvisor/matadvisor/source/inferred"
)

func (c *call) note(format string, args ...any) {
	c.bar.clear()
	_, _ = fmt.Fprintln(c.stderr, printable(withoutPasswords(fmt.Sprintf(format, args...)))) // there is nowhere else to report it
}

func (c *call) openWarehouse(ctx context.Context) (source.Sources, error) {
	if err := c.connect(ctx); err != nil {
		return source.Sources{}, err
	}
	return c.live.Sources(), nil
}

func (c *call) openExport() (source.Sources, error) {
	info, err := os.Stat(c.export)
	switch {
	case err != nil:
		return source.Sources{}, fmt.Errorf("--export: %w", err)
	case info.IsDir():
		return export.New(os.DirFS(c.export), c.exported).Sources(), nil
	case strings.EqualFold(filepath.Ext(c.export), ".zip"):
		return export.NewAt(os.DirFS(filepath.Dir(c.export)), filepath.Base(c.export), c.exported).Sources(), nil
	}
	return source.Sources{}, fmt.Errorf("--export: %s is a file: name the folder that holds it, or a zip", c.export)
}

// sources takes the log from the history, or else the export, or else the warehouse. An export beside
// a history gives the catalog and key counts; a warehouse beside either serves probes.
func (c *call) sources(ctx context.Context) (s source.Sources, err error) {
	if c.sample != "" {
		return c.openSample()
	}
	if c.namesWarehouse() || c.config.Probe || c.config.Rehearse {
		s, err = c.openWarehouse(ctx)
		if err != nil {
			return s, err
		}
	}
	warehouse := s.Warehouse
	if c.export != "" {
		if s, err = c.openExport(); err != nil {
			return s, err
		}
	}
	if kept := history.Open(c.history).Sources(); c.history != "" && c.export != "" {
		s.QueryLog, s.Billing = kept.QueryLog, kept.Billing
	} else if c.history != "" {
		s = kept
	}
	switch s.Warehouse = warehouse; {
	case c.manifest != "":
		s.Manifest, err = openManifest("--manifest", c.manifest)
	case s.QueryLog != nil:
		s.Manifest = inferred.New(s.QueryLog)
	default:
		return s, wrongCall("name a --manifest, and a log with --export, --dsn, --workgroup, --cluster or --history")
	}
	return s, err
}

// openManifest takes the file, or the folder that holds it.
func openManifest(flag, name string) (source.Manifest, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	if info.IsDir() {
		name = filepath.Join(name, "manifest.json")
		if isAbsent(name) && !isAbsent(name+".gz") {
			name += ".gz"
		}
	}
	return dbt.New(os.DirFS(filepath.Dir(name)), filepath.Base(name)), nil
}

func (c *call) analyze(ctx context.Context) error {
	s, err := c.sources(ctx)
	if err != nil {
		return err
	}
	return c.report(ctx, s, c.writeReport)
}

// result is a report, or one model's part of it.
type result interface {
	WriteText(io.Writer) error
	WriteJSON(io.Writer) error
	WriteMarkdown(io.Writer) error
	WriteHTML(io.Writer) error
	WriteCSV(create func(name string) (io.WriteCloser, error)) error
}

var writers = map[string]func(result, io.Writer) error{
	"text": result.WriteText, "json": result.WriteJSON, "markdown": result.WriteMarkdown, "html": result.WriteHTML,
}

// writeReport writes the whole report or, if a model is named, its page.
func (c *call) writeReport(r *matadvisor.Report) error {
	switch {
	case c.explained != "":
		explanation, err := r.Explain(c.explained)
		if err != nil {
			return err
		}
		return c.write(explanation)
	case c.detail && c.format == "text":
		return c.emit(r.WriteDetail)
	}
	return c.write(r)
}

func (c *call) write(r result) error {
	if c.format != "csv" {
		return c.emit(func(w io.Writer) error { return writers[c.format](r, w) })
	}
	if err := os.MkdirAll(c.out, 0o777); err != nil {
		return err
	}
	var files outputs
	err := r.WriteCSV(func(name string) (io.WriteCloser, error) { return files.create(filepath.Join(c.out, name)) })
	return files.finish(c.out, err)
}

func (c *call) report(ctx context.Context, s source.Sources, use func(*matadvisor.Report) error) error {
	r, err := matadvisor.Analyze(ctx, s, c.config)
	if c.close(); err != nil {
		return err
	}
	r.Command = c.again()
	if c.history != "" {
		if err := c.compareAndRecord(ctx, r); err != nil {
			return err
		}
	}
	if err := use(r); err != nil {
		return err
	}
	for _, code := range c.failOn {
		if r.Has(code) {
			return fmt.Errorf("the report holds %s", code)
		}
	}
	return nil
}

// compareAndRecord files a report under the day of its as-of time, which for a current log is today.
func (c *call) compareAndRecord(ctx context.Context, r *matadvisor.Report) error {
	h, day := history.Open(c.history), r.AsOf
	if day.IsZero() {
		day = time.Now()
	}
	if err := r.Recall(h, day); err != nil {
		c.note("a saved report was passed over: %v", err)
	}
	if !c.record {
		return nil
	}
	var b bytes.Buffer
	if err := r.WriteRecord(&b); err != nil {
		return err
	}
	return h.SaveReport(ctx, day, b.Bytes())
}

func (c *call) patch(ctx context.Context) error {
	if c.sample == "" && (c.project == "" || c.manifest == "") {
		return wrongCall("patch needs a dbt project with a manifest: run it in the project's folder, or give --project and --manifest")
	}
	s, err := c.sources(ctx)
	if err != nil {
		return err
	}
	project, err := s.Manifest.Project(ctx)
	if err != nil {
		return err
	}
	s.Manifest = &source.Memory{DBT: *project}
	files := os.DirFS(c.project)
	if c.sample != "" {
		files = filesOf(project)
	}
	return c.report(ctx, s, func(r *matadvisor.Report) error {
		options := patch.Options{Admit: c.models, Only: c.only, Configs: slices.Concat(r.Configs, r.OtherConfigs)}
		p, err := patch.Make(files, project, r.Plan, options)
		if err != nil {
			return err
		}
		for _, skip := range p.Skipped {
			c.note("left out %s: %s", skip.Model, skip.Reason)
		}
		if p.Diff == "" {
			c.note("there is nothing to patch")
		}
		return c.print(p.Diff)
	})
}

func (c *call) probeSQL(ctx context.Context) error {
	s, err := c.sources(ctx)
	if err != nil {
		return err
	}
	s.KeyCounts = nil // the result replaces key_counts.csv, so it must cover what that file proves
	e, err := matadvisor.Load(ctx, s, c.config)
	if err != nil {
		return err
	}
	sql, err := matadvisor.KeyCountsSQL(ctx, e, c.config)
	if err != nil {
		return err
	}
	if sql == "" {
		c.note("no candidate needs a key counted")
	} else {
		c.note("Save the result, with a header, as key_counts.csv in the export folder. Each part scans a table.")
	}
	return c.print(sql)
}
