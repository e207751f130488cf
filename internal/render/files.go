package render

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/matadvisor/matadvisor/internal/report"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/source"
)

// WriteHTML writes the page. It opens at a model's own page unless that id is empty.
func WriteHTML(w io.Writer, r *report.Report, start source.NodeID) error {
	p := pageOf(r)
	p.Start = start
	return HTML(w, p.title(), p)
}

// ExplanationCSV writes the model's row, and its readers, days and findings.
func ExplanationCSV(x *report.Explanation, create func(name string) (io.WriteCloser, error)) error {
	return writeFiles(create, map[string]func(io.Writer) error{
		"model": CSV([]report.Explanation{*x}), "readers": CSV(x.Readers), "days": CSV(x.Days), "findings": CSV(x.Findings),
	})
}

// ReportCSV writes one file for each table.
func ReportCSV(r *report.Report, create func(name string) (io.WriteCloser, error)) error {
	return writeFiles(create, map[string]func(io.Writer) error{
		"table_materialization_candidates":       CSV(r.Views),
		"incremental_materialization_candidates": CSV(r.Tables),
		"incremental_config_recommendations":     CSV(r.Configs),
		"plan":                                   CSV(r.Plan.Actions),
		"plan_rejected":                          CSV(r.Plan.Rejected),
		"plan_suggestions":                       CSV(r.Plan.Suggestions),
		"incremental_audit":                      CSV(r.Audits),
		"models":                                 CSV(r.Models),
		"outcomes":                               CSV(r.Outcomes.Changes),
		"critical_path":                          CSV(r.Capacity.CriticalPath),
		"queues":                                 CSV(r.Capacity.Queues),
		"wakeups":                                CSV(r.Capacity.Wakeups),
		"findings":                               CSV(r.Findings),
		"warnings":                               CSV(r.Warnings),
		"cost":                                   CSV(cmp.Or(r.Cost, &cost.Report{}).Models),
	})
}

func writeFiles(create func(name string) (io.WriteCloser, error), files map[string]func(io.Writer) error) error {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		f, err := create(name + ".csv")
		if err != nil {
			return err
		}
		if err := cmp.Or(files[name](f), f.Close()); err != nil {
			return fmt.Errorf("%s.csv: %w", name, err)
		}
	}
	return nil
}
