package matadvisor

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/matadvisor/matadvisor/internal/render"
	"github.com/matadvisor/matadvisor/lineage/cost"
)

// WriteText writes about a screen for a terminal, in 100 columns: what to do, what is wrong, and what to run next.
func (r *Report) WriteText(w io.Writer) error { return r.brief().WriteText(w) }

// WriteDetail writes the long form of WriteText, with each action's evidence and config, and the tables.
func (r *Report) WriteDetail(w io.Writer) error { return r.detail().WriteText(w) }

// WriteMarkdown writes a summary that is short enough for a pull request or a chat message.
func (r *Report) WriteMarkdown(w io.Writer) error { return r.message().WriteMarkdown(w) }

// WriteHTML writes the report as one file that works offline.
func (r *Report) WriteHTML(w io.Writer) error {
	p := r.page()
	return render.HTML(w, p.title(), p)
}

// WriteCSV writes one file for each table, with the columns of the JSON report. It calls create with
// each file's name, and closes what that returns.
func (r *Report) WriteCSV(create func(name string) (io.WriteCloser, error)) error {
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
