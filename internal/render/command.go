package render

import (
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/shell"
	"github.com/matadvisor/matadvisor/materialization/plan"
)

// The functions in this file give "" without a command, as the library's own text names none.

func commandLine(c *plan.Command, verb string, more ...string) string {
	if c == nil {
		return ""
	}
	words := []string{"matadvisor", verb}
	if c.Flags != "" {
		words = append(words, c.Flags)
	}
	return strings.Join(append(words, more...), " ")
}

// applyCommand applies what a call of patch prints.
func applyCommand(c *plan.Command, flags ...string) string {
	line := commandLine(c, "patch", flags...)
	switch {
	case c == nil || c.Project == "":
		return line
	case c.Project == ".":
		return line + " | git apply"
	}
	return line + " | git -C " + c.Project + " apply"
}

// patchCommand applies one action. Naming it with --model admits it if it is for review.
func patchCommand(c *plan.Command, a *plan.Action) string {
	if a.Diff == nil && a.Test == nil {
		return ""
	}
	flags := []string{"--only", shell.Word(a.Name)}
	if !a.Readiness.IsSettled() {
		flags = append(flags, "--model", shell.Word(a.Name))
	}
	if a.IsFallback() {
		flags = append(flags, "--var incremental_built_in_only=true")
	}
	return applyCommand(c, flags...)
}

// step is a remedy as a person follows it: a sentence, and what to copy.
type step struct {
	Says string `json:"says"`
	Copy string `json:"copy"`
}

func stepsOf(c *plan.Command, a *plan.Action, p *incremental.Premise) (steps []step) {
	for i, remedy := range p.Remedies {
		if i > 0 {
			remedy.When = "Or, " + strings.ToLower(remedy.When[:1]) + remedy.When[1:]
		}
		switch {
		case !remedy.IsRehearsal:
			steps = append(steps, step{remedy.When + ", add this to matadvisor.yml:", remedy.Settings})
		case c == nil:
			steps = append(steps, step{Says: remedy.When + ", analyse again with a rehearsal."})
		default:
			steps = append(steps, step{remedy.When + ", set MATADVISOR_DSN and run:", commandLine(c, "explain", "--rehearse", shell.Word(a.Name))})
		}
	}
	return steps
}

func howToSupplyALog(c *plan.Command) string {
	if c == nil {
		return "Supply a query log."
	}
	return `Give a query log with --dsn, --workgroup, --export or --history. "matadvisor sql export" prints the queries for an export.`
}

func howToPrice(c *plan.Command) string {
	if c == nil {
		return "For dollars, give the price of an RPU or of the cluster."
	}
	return "For dollars, give --rpu-price or --cluster-price."
}
