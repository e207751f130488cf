// Nightly adds a warehouse's new rows to a history, analyses it, saves the report, and prints a
// summary: what has changed, which incremental models drift, what got slower, and what past changes saved.
// It reads the matadvisor.yml of the working folder, if there is one. Given the manifest of a branch, it prices that too.
//
//	MATADVISOR_DSN=postgres://... go run ./examples/nightly MANIFEST HISTORY_DIR [BRANCH_MANIFEST]
package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"time"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/source/dbt"
	"github.com/matadvisor/matadvisor/source/history"
	"github.com/matadvisor/matadvisor/source/redshift"
)

func main() {
	if len(os.Args) < 3 || len(os.Args) > 4 || os.Getenv("MATADVISOR_DSN") == "" {
		log.Fatal("usage: MATADVISOR_DSN=URL nightly MANIFEST HISTORY_DIR [BRANCH_MANIFEST]")
	}
	if err := run(context.Background(), os.Args[1], history.Open(os.Args[2]), os.Args[3:]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, manifest string, h *history.History, branches []string) error {
	config, err := readSettings()
	if err != nil {
		return err
	}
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
	sources.Manifest = open(manifest)
	evidence, err := matadvisor.Load(ctx, sources, config)
	if err != nil {
		return err
	}
	report, err := matadvisor.Advise(evidence, config)
	if err != nil {
		return err
	}
	if err := report.Recall(h, report.AsOf); err != nil {
		return err
	}
	var today bytes.Buffer
	if err := report.WriteRecord(&today); err != nil {
		return err
	}
	if err := h.SaveReport(ctx, report.AsOf, today.Bytes()); err != nil {
		return err
	}
	if err := report.WriteMarkdown(os.Stdout); err != nil {
		return err
	}
	printRecord(report)
	if len(branches) == 0 {
		return nil
	}
	return price(ctx, evidence, branches[0], config)
}

func open(manifest string) *dbt.Source {
	return dbt.New(os.DirFS(filepath.Dir(manifest)), filepath.Base(manifest))
}

func readSettings() (matadvisor.Config, error) {
	config := matadvisor.DefaultConfig()
	text, err := os.ReadFile(matadvisor.SettingsFile)
	if errors.Is(err, fs.ErrNotExist) {
		return config, nil
	}
	if err == nil {
		_, err = config.ReadSettings(bytes.NewReader(text))
	}
	return config, err
}

func printRecord(report *matadvisor.Report) {
	for _, a := range report.Audits {
		if a.Verdict == incremental.Drifts {
			fmt.Printf("- %q drifts: %s\n", a.Name, a.Hazards[0].Code)
		}
	}
	for _, r := range report.Regressions {
		fmt.Printf("- %q went from %.0f to %.0f s a day on %s: %s\n", r.Name, r.Before, r.After, r.Began.Format(time.DateOnly), r.Cause)
	}
	for _, c := range report.Outcomes.Changes {
		if c.Seconds != nil {
			fmt.Printf("- %q, %s, saves %.0f s a day\n", c.Name, c.Kind, *c.Seconds)
		}
	}
	for _, owner := range report.Rollups.Owners {
		fmt.Printf("- The models of %q take %.0f s a day\n", cmp.Or(owner.Name, "nobody"), owner.Seconds())
	}
}

func price(ctx context.Context, production *matadvisor.Evidence, manifest string, config matadvisor.Config) error {
	branch, err := open(manifest).Project(ctx)
	if err != nil {
		return err
	}
	comparison, err := matadvisor.Compare(production, branch, config)
	if err != nil {
		return err
	}
	return comparison.WriteMarkdown(os.Stdout)
}
