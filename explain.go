package matadvisor

import (
	"cmp"
	"io"

	"github.com/matadvisor/matadvisor/internal/render"
	"github.com/matadvisor/matadvisor/internal/report"
	"github.com/matadvisor/matadvisor/lineage/cost"
)

// Explanation is all that a report says of one model. It has the fields of that [cost.Model], and these, of which
// what does not apply is nil:
//
//   - Decision is what the plan does about it, and why. Action, Rejected, Suggestions and Tests are those rows of the plan.
//   - Audit, ViewScore, TableScore, Config, Outcomes and Findings are its rows of the report's other tables.
//   - From is the time that it spends computing the views above it, and To whom it is computed for. Children lists the models that read it.
//   - Warnings are the whole report's.
type Explanation struct {
	report.Explanation
	whole *Report
}

// Explain finds a model by its name, unique id, relation or file. Its error is a [*source.ModelError].
func (r *Report) Explain(model string) (*Explanation, error) {
	x, err := r.parts().Explain(model)
	if err != nil {
		return nil, err
	}
	return &Explanation{*x, r}, nil
}

func (x *Explanation) parts() *report.Report {
	return cmp.Or(x.whole, &Report{Models: []cost.Model{x.Model}}).parts()
}

// WriteText writes the model's page for a terminal.
func (x *Explanation) WriteText(w io.Writer) error {
	return render.ModelNote(&x.Explanation, x.parts().Command).WriteText(w)
}

// WriteMarkdown writes it for a pull request or a ticket.
func (x *Explanation) WriteMarkdown(w io.Writer) error {
	return render.ModelNote(&x.Explanation, x.parts().Command).WriteMarkdown(w)
}

// WriteJSON writes it as one object.
func (x *Explanation) WriteJSON(w io.Writer) error { return render.WriteJSON(w, &x.Explanation) }

// WriteHTML writes the whole report that Explain was called on, which opens at the model's page.
func (x *Explanation) WriteHTML(w io.Writer) error { return render.WriteHTML(w, x.parts(), x.ID) }

// WriteCSV writes the model's row, and its readers, days and findings, as Report.WriteCSV writes its files.
func (x *Explanation) WriteCSV(create func(name string) (io.WriteCloser, error)) error {
	return render.ExplanationCSV(&x.Explanation, create)
}
