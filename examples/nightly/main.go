// Nightly adds a warehouse's new rows to a history, analyses it, saves the report, and prints a
// summary with what has changed.
//
//	MATADVISOR_DSN=postgres://... go run ./examples/nightly MANIFEST HISTORY_DIR
package main

import (
	"bytes"
	"context"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/source/dbt"
	"github.com/matadvisor/matadvisor/source/history"
	"github.com/matadvisor/matadvisor/source/redshift"
)

func main() {
	if len(os.Args) != 3 || os.Getenv("MATADVISOR_DSN") == "" {
		log.Fatal("usage: MATADVISOR_DSN=URL nightly MANIFEST HISTORY_DIR")
	}
	if err := run(context.Background(), os.Args[1], history.Open(os.Args[2])); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, manifest string, h *history.History) error {
	live, err := redshift.Open(os.Getenv("MATADVISOR_DSN"), redshift.Options{})
	if err != nil {
		return err
	}
	collected, err := h.Collect(ctx, live.Sources(), history.Options{KeepDays: 90, Now: time.Now()})
	if live.Close(); err != nil {
		return err
	}
	for _, w := range collected.Warnings {
		log.Printf("%s: %q", w.Code, w.Message)
	}
	sources := h.Sources()
	sources.Manifest = dbt.New(os.DirFS(filepath.Dir(manifest)), filepath.Base(manifest))
	report, err := matadvisor.Analyze(ctx, sources, matadvisor.DefaultConfig())
	if err != nil {
		return err
	}
	saved, err := h.ReportBefore(report.AsOf)
	if err != nil {
		return err
	}
	if saved != nil {
		earlier, err := matadvisor.ReadReport(bytes.NewReader(saved))
		if err != nil {
			return err
		}
		report.CompareWith(earlier)
	}
	var today bytes.Buffer
	if err := report.WriteJSON(&today); err != nil {
		return err
	}
	if err := h.SaveReport(ctx, report.AsOf, today.Bytes()); err != nil {
		return err
	}
	return report.WriteMarkdown(os.Stdout)
}
