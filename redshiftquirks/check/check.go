// Package check finds the Redshift traps in a project and its tables that no score shows. It is pure.
//
// Each rule is a [Rule] value. Switch one off with [Config.Off], or append your own to [Config.Rules].
package check

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/parallel"
	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/materialization/outcome"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks/capacity"
	"github.com/matadvisor/matadvisor/source"
)

// Severity says how much a finding matters.
type Severity string

// The severities: data is lost or a statement fails; time or safety is lost; worth knowing.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Info    Severity = "info"
)

// Finding is one thing that a rule found.
type Finding struct {
	Code     source.Code     `json:"code"`
	Severity Severity        `json:"severity"`
	Relation source.Relation `json:"table_fqn"`
	Model    source.NodeID   `json:"dbt_model,omitempty"`
	// Message holds the evidence. Fix is in dbt's terms for a model, as a rebuild discards any ALTER.
	Message string `json:"message"`
	Fix     string `json:"fix"`
	// Subject tells apart the findings that share a code and a relation, such as two users' waits. It stays the same from day to day.
	Subject string `json:"subject,omitempty"`
}

// Rule is one check.
type Rule struct {
	Code     source.Code
	Severity Severity
	// Doc says in a sentence when the rule fires.
	Doc string
	// Check may leave each finding's Code and Severity empty, to take the rule's.
	Check func(*Input) []Finding
}

// Config holds the rules and their thresholds. A zero is a real 0; see DefaultConfig.
type Config struct {
	Rules []Rule
	Off   []source.Code
	// LargeRows divides small tables from large.
	LargeRows int64
	// MaxKeptShare is the share of scanned rows below which a table lacks a sort key, and MaxSkew the skew that is too much.
	MaxKeptShare, MaxSkew float64
	// Percentages of a table: unsorted rows for a VACUUM and for a deep copy, deleted rows, and stale statistics.
	MaxUnsorted, DeepCopyUnsorted, MaxDeleted, MaxStatsOff float64
	MaxInterleavedSkew                                     float64
	// MinBroadcasts and MinSmallInserts are counts a day.
	MinBroadcasts, MinSmallInserts float64
	// MinJSONParses is how often a view may not parse one column, and MaxJoins how many joins one build may inline.
	MinJSONParses, MaxJoins int
	// MinWastedSeconds is what an incremental model must spend a day on rows that did not change.
	MinWastedSeconds float64
	// A user must wait MinWaitSeconds, spill MinSpilledGB, or wake a workgroup MinWakeups times, each a day.
	MinWaitSeconds, MinSpilledGB, MinWakeups float64
}

// DefaultConfig returns every rule, with the thresholds of AWS's guide and tools where those give one.
func DefaultConfig() Config {
	return Config{
		Rules:     slices.Concat(policyRules(), sqlRules(), projectRules(), recordRules(), wasteRules(), layoutRules(), upkeepRules(), capacityRules()),
		LargeRows: 5_000_000, MaxKeptShare: 0.25, MaxSkew: 4,
		MaxUnsorted: 20, DeepCopyUnsorted: 50, MaxDeleted: 10, MaxStatsOff: 10, MaxInterleavedSkew: 1.4,
		MinBroadcasts: 10, MinSmallInserts: 100, MinJSONParses: 3, MaxJoins: 100, MinWastedSeconds: 5,
		MinWaitSeconds: 60, MinSpilledGB: 10, MinWakeups: 30,
	}
}

// Input is what a rule may look at. Give it to a rule through Run.
type Input struct {
	Graph   *lineage.Graph
	Usage   *lineage.Usage
	Advisor []source.AdvisorRow
	// Keys holds what is known of the unique_key of each incremental model.
	Keys map[source.NodeID]incremental.Key
	Plan plan.Plan
	// Audits, Regressions and Outcomes are what the rules on a model's record need.
	Audits      map[source.NodeID]incremental.Audit
	Regressions []cost.Regression
	Outcomes    outcome.Outcomes
	Capacity    capacity.Report
	// Serverless says that the warehouse is known to be so.
	Serverless bool
	// Excluded models get no findings.
	Excluded map[source.NodeID]bool
	Config   Config

	ctx      context.Context
	models   []*source.Node
	outlines map[source.NodeID]outline
	tables   []stored
	actions  map[source.NodeID]*plan.Action
}

// RunContext applies the rules of in.Config, and returns their findings, the gravest first. It stops when the
// context ends, but cannot interrupt a rule of your own.
func RunContext(ctx context.Context, in Input) ([]Finding, error) {
	findings := run(ctx, in)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return findings, nil
}

func run(ctx context.Context, in Input) []Finding {
	in.ctx = ctx
	in.Graph, in.Usage = cmp.Or(in.Graph, &lineage.Graph{}), cmp.Or(in.Usage, &lineage.Usage{ViewDays: 1, TableDays: 1})
	in.indexModels()
	for _, t := range in.Graph.Tables() {
		// A table outside the project, such as a developer's copy, is not ours to judge unless people read it.
		if in.Graph.Owner(t.Relation) != nil || in.Usage.Relation(t.Relation).Scans > 0 {
			in.tables = append(in.tables, in.stored(t))
		}
	}
	findings := []Finding{}
	for _, rule := range in.Config.Rules {
		if slices.Contains(in.Config.Off, rule.Code) || rule.Check == nil || ctx.Err() != nil {
			continue
		}
		for _, f := range rule.Check(&in) {
			f.Code = cmp.Or(f.Code, rule.Code)
			f.Severity = cmp.Or(f.Severity, rule.Severity)
			if !in.Excluded[f.Model] {
				findings = append(findings, f)
			}
		}
	}
	order := []Severity{Error, Warning, Info}
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(slices.Index(order, a.Severity), slices.Index(order, b.Severity)), cmp.Compare(a.Code, b.Code), a.Relation.Compare(b.Relation))
	})
	return findings
}

// query returns a model's parsed SQL, or nil when it is absent or could not be parsed.
func (in *Input) query(n *source.Node) *sqlast.Query {
	query, _ := in.Graph.Parsed(n.ID).Syntax()
	return query
}

// indexModels works out what several rules ask of each model.
func (in *Input) indexModels() {
	in.models = slices.DeleteFunc(slices.Clone(in.Graph.Nodes()), func(n *source.Node) bool { return n.Kind != source.Model })
	in.outlines = map[source.NodeID]outline{}
	for i, o := range eachModel(in, func(in *Input, n *source.Node) outline { return outlineOf(in.query(n)) }) {
		in.outlines[in.models[i].ID] = o
	}
	in.actions = map[source.NodeID]*plan.Action{}
	for i := range in.Plan.Actions {
		in.actions[in.Plan.Actions[i].ID] = &in.Plan.Actions[i]
	}
}

// verdict is a rule's answer on one subject. The zero value finds nothing.
type verdict struct{ message, fix string }

func found(fix, format string, args ...any) verdict {
	return verdict{fmt.Sprintf(format, args...), fix}
}

// eachModel calls a function for each of in.models, on all processors.
func eachModel[T any](in *Input, f func(*Input, *source.Node) T) []T {
	results := make([]T, len(in.models))
	_ = parallel.Each(in.ctx, len(results), func(i int) { results[i] = f(in, in.models[i]) }) // RunContext reports the context's end
	return results
}

func modelRule(code source.Code, severity Severity, doc string, test func(*Input, *source.Node) verdict) Rule {
	return Rule{code, severity, doc, func(in *Input) (findings []Finding) {
		for i, v := range eachModel(in, test) {
			if n := in.models[i]; v.message != "" {
				findings = append(findings, Finding{Relation: n.Relation, Model: n.ID, Message: v.message, Fix: v.fix})
			}
		}
		return findings
	}}
}

// stored is a table that the project builds or reads.
type stored struct {
	*source.Table
	// model is nil unless dbt builds the table.
	model *source.Node
	rows  int64
	use   *lineage.RelationUsage
	// sort and dist are the columns that its readers argue for.
	sort, dist lineage.ColumnUse
}

func (in *Input) stored(t *source.Table) stored {
	s := stored{Table: t, rows: *cmp.Or(t.RowCount(), new(int64)), use: in.Usage.Relation(t.Relation)}
	if owner := in.Graph.Owner(t.Relation); owner != nil {
		s.sort, s.dist = in.Usage.Node(owner.ID).Layout(t.Columns)
		if owner.Kind != source.Source {
			s.model = owner
		}
	}
	return s
}

func (s stored) finding(v verdict) Finding {
	f := Finding{Relation: s.Relation, Message: v.message, Fix: v.fix}
	if s.model != nil {
		f.Model = s.model.ID
	}
	return f
}

func tableRule(code source.Code, severity Severity, doc string, test func(*Input, stored) verdict) Rule {
	return Rule{code, severity, doc, func(in *Input) (findings []Finding) {
		for _, s := range in.tables {
			if in.ctx.Err() != nil {
				break
			}
			if v := test(in, s); v.message != "" {
				findings = append(findings, s.finding(v))
			}
		}
		return findings
	}}
}
