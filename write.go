package matadvisor

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/matadvisor/matadvisor/internal/render"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/source"
)

// writeHTML writes the page. It opens at a model's own page unless that id is empty.
func writeHTML(w io.Writer, r *Data, start source.NodeID) error {
	p := r.page()
	p.Start = start
	return render.HTML(w, p.title(), p)
}

// ExplanationCSV writes the model's row, and its readers, days and findings.
func ExplanationCSV(x *Explained, create func(name string) (io.WriteCloser, error)) error {
	return writeFiles(create, map[string]func(io.Writer) error{
		"model": render.CSV([]Explained{*x}), "readers": render.CSV(x.Readers), "days": render.CSV(x.Days), "findings": render.CSV(x.Findings),
	})
}

// ReportCSV writes one file for each table.
func ReportCSV(r *Data, create func(name string) (io.WriteCloser, error)) error {
	return writeFiles(create, map[string]func(io.Writer) error{
		"table_materialization_candidates":       render.CSV(r.Views),
		"incremental_materialization_candidates": render.CSV(r.Tables),
		"incremental_config_recommendations":     render.CSV(r.Configs),
		"plan":                                   render.CSV(r.Plan.Actions),
		"plan_rejected":                          render.CSV(r.Plan.Rejected),
		"plan_suggestions":                       render.CSV(r.Plan.Suggestions),
		"incremental_audit":                      render.CSV(r.Audits),
		"models":                                 render.CSV(r.Models),
		"outcomes":                               render.CSV(r.Outcomes.Changes),
		"critical_path":                          render.CSV(r.Capacity.CriticalPath),
		"queues":                                 render.CSV(r.Capacity.Queues),
		"wakeups":                                render.CSV(r.Capacity.Wakeups),
		"findings":                               render.CSV(r.Findings),
		"warnings":                               render.CSV(r.Warnings),
		"cost":                                   render.CSV(cmp.Or(r.Cost, &cost.Report{}).Models),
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
