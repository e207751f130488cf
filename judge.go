package matadvisor

import (
	"maps"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/redshiftquirks/check"
	"github.com/matadvisor/matadvisor/source"
)

// judgeConfig names the settings that have no effect on this evidence.
func (e *Evidence) judgeConfig(c *Config, bill *cost.Report) (warnings []source.Warning) {
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(c.Incremental.Models)), slices.Sorted(maps.Keys(c.MaxStaleHours)), c.ExcludeModels) {
		if !slices.ContainsFunc(e.Graph.Nodes(), func(n *source.Node) bool { return n.Name == name || string(n.ID) == name }) {
			warnings = append(warnings, source.Warnf(source.UnknownModel, "a setting names the model %q, which the project lacks.", name))
		}
	}
	for _, code := range c.Checks.Off {
		if !slices.ContainsFunc(c.Checks.Rules, func(r check.Rule) bool { return r.Code == code }) {
			warnings = append(warnings, source.Warnf(source.UnknownCheck, "the check %q is switched off, but no check has that code.", code))
		}
	}
	warnings = slices.Concat(warnings, c.judgeDecisions(e.Graph), e.judgeWindows(c))
	if c.Price.RPU != 0 && bill == nil {
		warnings = append(warnings, source.Warnf(source.MissingInput, "there is an RPU price but no row of sys_serverless_usage, so nothing is priced. Supply that view, or a cluster price."))
	}
	return warnings
}

// judgeWindows names the settings that only Load can honour, where they differ from what it was given.
func (e *Evidence) judgeWindows(c *Config) (warnings []source.Warning) {
	const cure = "The report is of the evidence; call Load again with this config."
	if !c.AsOf.IsZero() && !c.AsOf.Equal(e.AsOf) {
		warnings = append(warnings, source.Warnf(source.OtherWindow,
			"the config is as of %s, but the evidence as of %s. %s", c.AsOf.UTC().Format(time.RFC3339), e.AsOf.Format(time.RFC3339), cure))
	}
	compare := func(subject string, days float64, loaded source.Window) {
		if !loaded.From.IsZero() && !loaded.From.Equal(e.window(days).From) {
			warnings = append(warnings, source.Warnf(source.OtherWindow,
				"the config looks back %s for %s, but the evidence %g. %s", plural.Measure(days, "day"), subject, loaded.To.Sub(loaded.From).Hours()/24, cure))
		}
	}
	compare("views", c.Views.LookbackDays, e.Usage.Windows.Views)
	compare("tables", c.Incremental.LookbackDays, e.Usage.Windows.Tables)
	return warnings
}
