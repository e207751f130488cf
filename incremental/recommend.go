package incremental

import (
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Readiness says whether advice can be applied unread.
type Readiness string

// The levels of readiness.
const (
	Ready   Readiness = "ready"
	Review  Readiness = "review"
	Blocked Readiness = "blocked"
)

// Recommendation is a row of incremental_config_recommendations.
type Recommendation struct {
	lineage.Model
	Strategy      Strategy  `json:"incremental_strategy"`
	Readiness     Readiness `json:"readiness"`
	FilterColumn  *string   `json:"suggested_filter_column"`
	BestKey       *string   `json:"best_unique_key"`
	KeyCandidates []string  `json:"unique_key_candidates"`
	Key
	DailyRedundantGB *float64 `json:"est_daily_redundant_gb_scanned"`
	Notes            string   `json:"strategy_notes"`
	Hazards          []Hazard `json:"hazards"`
	ValidateSQL      *string  `json:"validate_uniqueness_sql"`
	// Template and Spec are nil on a blocked row.
	Template *string `json:"dbt_config_template"`
	Spec     *Spec   `json:"config"`
	// Alternative replaces whole time buckets, where no config is proven.
	Alternative *Alternative `json:"alternative"`
	Rehearsal   *Rehearsal   `json:"rehearsal"`

	Premises []Premise `json:"premises"`
	// Cursors holds what probes measured of the stored columns behind the filter.
	Cursors []CursorCount `json:"cursor_counts"`
	// Ties holds what they measured of the columns of its windows.
	Ties []TieCount `json:"tie_counts"`
	// Guards holds the dbt tests to add with the config.
	Guards []Guard `json:"guards"`
	// Microbatch is set where the inputs declare an event_time.
	Microbatch *Alternative `json:"microbatch"`
	// ComputesAll says that the filter stands above an aggregate or a join of changing tables, so that a run
	// still computes every row, and only writes fewer.
	ComputesAll bool `json:"computes_all_rows"`
}

// Rank orders recommendations by their redundant scans, unknown ones last.
func Rank(rows []Recommendation) {
	slices.SortFunc(rows, func(a, b Recommendation) int {
		return compareNullsLast(a.DailyRedundantGB, a.Model, b.DailyRedundantGB, b.Model)
	})
}

var readinessOf = map[Severity]Readiness{Block: Blocked, NeedsReview: Review, Note: Ready}

// Recommend chooses a table's config, and says how far it can be trusted. It is ready only if the rules
// prove it exact, and every premise of that proof has evidence.
func Recommend(t Table, c Config) Recommendation {
	t.define()
	growth := measure(t, c)
	best := t.bestTrial(growth, c)
	spec := best.spec
	if best.isProven() && spec.Why == "" {
		spec.Why = fmt.Sprintf("every change moves %s, and a changed row keeps its %s.", spec.Filter, strings.Join(spec.Key, ", "))
	}
	premises, hazards := best.explain()
	r := Recommendation{
		Model: growth.Model, Strategy: spec.Strategy, Readiness: readinessOf[worst(hazards)],
		KeyCandidates: KeyCandidates(t.Columns, c), Key: t.Key, DailyRedundantGB: growth.DailyRedundantGB,
		Hazards: hazards, Premises: premises, Cursors: append([]CursorCount{}, t.Cursors...), Ties: append([]TieCount{}, t.Ties...), Rehearsal: t.Rehearsal,
		ComputesAll: best.computesAll, Guards: []Guard{},
	}
	if len(r.KeyCandidates) > 0 {
		r.BestKey, r.ValidateSQL = &r.KeyCandidates[0], new(validateSQL(t.Node.Relation, r.KeyCandidates[:1]))
	}
	if len(r.Columns) > 0 {
		r.ValidateSQL = new(validateSQL(t.Node.Relation, r.Columns))
	}
	if spec.Filter != "" {
		r.FilterColumn = &spec.Filter
	}
	if r.Readiness != Blocked {
		r.Spec, r.Template = &spec, new(spec.Template())
		r.Guards, r.Microbatch = t.guards(best), byMicrobatch(t, c)
	}
	if r.Readiness != Ready {
		r.Alternative = byBuckets(t, c)
	}
	r.Notes = notes(r, spec, growth)
	return r
}

func validateSQL(table source.Relation, key []string) string {
	names := strings.Join(quoteAll(key), ", ")
	return fmt.Sprintf("/* No rows means that the key is unique and never NULL. */\nselect %s, count(*) as copies\nfrom %s\ngroup by %s\nhaving count(*) > 1 or %s is null\nlimit 10;",
		names, redshiftquirks.QuoteName(table.Database, table.Schema, table.Name), names, strings.Join(quoteAll(key), " is null or "))
}

func notes(r Recommendation, s Spec, growth Candidate) string {
	var parts []string
	add := func(format string, args ...any) { parts = append(parts, fmt.Sprintf(format, args...)) }
	switch {
	case r.Readiness == Blocked:
		add("Blocked: %s To unblock it: %s", r.Hazards[0].Message, r.Hazards[0].Remedy)
	case s.Strategy == Append:
		add("append adds the rows whose %s is after the newest in the table; a late tie is lost.", s.Filter)
	case s.Sliced:
		add("%s replaces all the rows of each (%s) that its inputs have touched since %s before the newest %s.",
			s.Strategy, strings.Join(s.Key, ", "), plural.Count(s.OverlapDays, "day"), s.Filter)
	default:
		add("%s on (%s) reads again the last %s of %s.", s.Strategy, strings.Join(s.Key, ", "), plural.Count(s.OverlapDays, "day"), s.Filter)
	}
	if len(s.AuditColumns) > 0 && r.Readiness != Blocked {
		add("%s will hold the value of each row's last write, and no longer that of the last build.", strings.Join(s.AuditColumns, " and "))
	}
	if r.Readiness == Review {
		add("For review: %s", r.Hazards[0].Message)
	}
	if len(r.Columns) == 0 && !s.Sliced {
		add("No key is proven: consider dbt_utils.generate_surrogate_key() over the table's real grain.")
	}
	if growth.BuildCount > 0 && growth.TotalRows != nil {
		add("It has %s, rebuilt %.1f times a day.", plural.Count(*growth.TotalRows, "row"), growth.BuildsPerDay)
	}
	if r.Rehearsal != nil {
		add("Rehearsal %s: %s", r.Rehearsal.Verdict, r.Rehearsal.Reason)
	}
	return strings.Join(parts, " ")
}
