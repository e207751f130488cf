package incremental

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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
	Template    *string      `json:"dbt_config_template"`
	Spec        *Spec        `json:"config"`
	Alternative *Alternative `json:"alternative"`
	Rehearsal   *Rehearsal   `json:"rehearsal"`
}

// Alternative replaces whole time buckets, and so needs no row key. It is always for review.
type Alternative struct {
	Spec     Spec   `json:"config"`
	Template string `json:"dbt_config_template"`
	Notes    string `json:"notes"`
}

// Rank orders recommendations by their redundant scans, unknown ones last.
func Rank(rows []Recommendation) {
	slices.SortFunc(rows, func(a, b Recommendation) int {
		return compareNullsLast(a.DailyRedundantGB, a.Model, b.DailyRedundantGB, b.Model)
	})
}

// Specs returns the documented config for each of a table's filter columns, best first.
func Specs(t Table, c Config) (specs []Spec) {
	for _, filter := range filters(t, c) {
		s := Spec{Strategy: strategy(t, c, true), Key: t.Key.Columns, Filter: filter.Name}
		if s.Strategy != Append {
			s.OverlapDays = c.OverlapDays
		}
		specs = append(specs, withLayout(s, t))
	}
	return specs
}

func filters(t Table, c Config) []source.Column {
	columns := FilterColumns(t.Columns, c)
	if name := c.For(&t.Node).FilterColumn; name != "" {
		return slices.DeleteFunc(columns, func(col source.Column) bool { return !strings.EqualFold(col.Name, name) })
	}
	return columns
}

func withLayout(s Spec, t Table) Spec {
	own := t.Node.Config
	if s.Sort, s.SortType, s.Dist = own.Sort, own.SortType, own.Dist; len(s.Sort) == 0 {
		s.Sort = quoteAll([]string{cmp.Or(t.Sort, s.Filter)})
	}
	if s.Dist == "" && t.Dist != "" {
		s.Dist = redshiftquirks.QuoteNameIfNeeded(t.Dist)
	}
	return s
}

func strategy(t Table, c Config, hasFilter bool) Strategy {
	rows := cmp.Or(t.Rows, measure(t, c).RowsAtEnd)
	large := rows != nil && *rows > c.LargeRows || t.Bytes != nil && redshiftquirks.GB(*t.Bytes) > c.LargeGB
	switch {
	case len(t.Key.Columns) == 0:
		return Append
	case hasFilter && (t.ExternalDML.Deletes > 0 || large):
		return DeleteInsert
	}
	return Merge
}

// Recommend chooses a table's config, and says how far it can be trusted.
func Recommend(t Table, c Config) Recommendation {
	if t.Definition == nil {
		t.Definition = NewDefinition(&t.Node)
	}
	growth, specs := measure(t, c), Specs(t, c)
	r := Recommendation{
		Model: growth.Model, Strategy: strategy(t, c, len(specs) > 0), KeyCandidates: KeyCandidates(t.Columns, c), Key: t.Key,
		DailyRedundantGB: growth.DailyRedundantGB, Rehearsal: t.Rehearsal,
	}
	if len(r.KeyCandidates) > 0 {
		r.BestKey, r.ValidateSQL = &r.KeyCandidates[0], new(validateSQL(t.Node.Relation, r.KeyCandidates[:1]))
	}
	if len(r.Columns) > 0 {
		r.ValidateSQL = new(validateSQL(t.Node.Relation, r.Columns))
	}
	spec := append(specs, Spec{Strategy: r.Strategy})[0]
	r.Hazards = hazards(t, growth, spec, c)
	same := t.Rehearsal != nil && t.Rehearsal.Verdict == Same
	if same && t.Rehearsal.Spec != nil && worst(r.Hazards) != Block {
		spec = *t.Rehearsal.Spec
		r.Hazards = hazards(t, growth, spec, c)
	}
	if spec.Filter != "" {
		r.FilterColumn = &spec.Filter
	}
	switch severity := worst(r.Hazards); {
	case severity == Block:
		r.Readiness = Blocked
	case severity == NeedsReview && (!same || slices.ContainsFunc(r.Hazards, func(h Hazard) bool { return h.Code == "unchecked_sql" })):
		r.Readiness = Review
	default:
		r.Readiness = Ready
	}
	if r.Readiness != Blocked {
		r.Spec, r.Template = &spec, new(spec.Template())
	}
	r.Alternative, r.Notes = alternative(t, c), notes(r, spec, growth)
	return r
}

func validateSQL(table source.Relation, key []string) string {
	names := strings.Join(quoteAll(key), ", ")
	return fmt.Sprintf("/* No rows means that the key is unique and never NULL. */\nselect %s, count(*) as copies\nfrom %s\ngroup by %s\nhaving count(*) > 1 or %s is null\nlimit 10;",
		names, redshiftquirks.QuoteName(table.Database, table.Schema, table.Name), names, strings.Join(quoteAll(key), " is null or "))
}

func alternative(t Table, c Config) *Alternative {
	for _, column := range FilterColumns(t.Columns, c) {
		found := t.Definition.inspect(column.Name, false)
		if found.bucket == "" && column.Class() == source.Date {
			found.bucket = "day"
		}
		// A row moves out of the bucket of its update time, and would then be there twice.
		if found.bucket == "" || worst(found.hazards) == Block || c.filterGroup(column.Name) == updateTime || len(t.Key.Columns) > 0 && !found.grouped {
			continue
		}
		s := withLayout(Spec{Strategy: DeleteInsert, Key: []string{column.Name}, Filter: column.Name, OverlapDays: c.OverlapDays, Bucket: found.bucket}, t)
		return &Alternative{s, s.Template(), fmt.Sprintf(
			"Replaces whole %ss of %s, so it needs no row key. Review that the column is never NULL, that a row never changes its %[1]s, that no %[1]s empties, and that nothing arrives more than %[3]d days late.",
			found.bucket, column.Name, c.OverlapDays)}
	}
	return nil
}

func notes(r Recommendation, s Spec, growth Candidate) string {
	var parts []string
	add := func(format string, args ...any) { parts = append(parts, fmt.Sprintf(format, args...)) }
	switch {
	case r.Readiness == Blocked:
		add("Blocked: %s To unblock it: %s", r.Hazards[0].Message, r.Hazards[0].Remedy)
	case s.Strategy == Append:
		add("append adds the rows whose %s is after the newest in the table; a late tie is lost.", s.Filter)
	default:
		add("%s on (%s) reads again the last %d days of %s. Refresh it fully now and then, for rows that come later still.", s.Strategy, strings.Join(s.Key, ", "), s.OverlapDays, s.Filter)
	}
	if r.Readiness == Review {
		add("For review: %s", r.Hazards[0].Message)
	}
	if len(r.Columns) == 0 {
		add("No key is proven: consider dbt_utils.generate_surrogate_key() over the table's real grain.")
	}
	if growth.BuildCount > 0 && growth.TotalRows != nil {
		add("It has %d rows, rebuilt %.1f times a day.", *growth.TotalRows, growth.BuildsPerDay)
	}
	if r.Rehearsal != nil {
		add("Rehearsal %s: %s", r.Rehearsal.Verdict, r.Rehearsal.Reason)
	}
	return strings.Join(parts, " ")
}
