package incremental

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental/internal/proof"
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
	DailyRedundantGB *float64  `json:"est_daily_redundant_gb_scanned"`
	Notes            string    `json:"strategy_notes"`
	Hazards          []Hazard  `json:"hazards"`
	Premises         []Premise `json:"premises"`
	// Cursors holds what probes measured of the stored columns behind the filter.
	Cursors     []CursorCount `json:"cursor_counts"`
	ValidateSQL *string       `json:"validate_uniqueness_sql"`
	// Template and Spec are nil on a blocked row.
	Template    *string      `json:"dbt_config_template"`
	Spec        *Spec        `json:"config"`
	Alternative *Alternative `json:"alternative"`
	Rehearsal   *Rehearsal   `json:"rehearsal"`
	// ComputesAll says that the filter stands above an aggregate or a join of changing tables, so that a run
	// still computes every row, and only writes fewer.
	ComputesAll bool `json:"computes_all_rows"`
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

// Specs returns the config for each of a table's filter columns, best first: those that are proven, and
// then by what the stored column behind each says of its row.
func Specs(t Table, c Config) (specs []Spec) {
	t.define()
	for _, tried := range t.trials(measure(t, c), c) {
		specs = append(specs, tried.spec)
	}
	return specs
}

// maxFilters is how many of a table's times are tried as its filter column.
const maxFilters = 16

func (t *Table) trials(growth Candidate, c Config) (trials []trial) {
	var specs []Spec
	roles := map[string]proof.Role{}
	for _, column := range filters(*t, c) {
		s := Spec{Strategy: strategy(*t, c, true), Key: t.Key.Columns, Filter: column.Name}
		if s.Strategy != Append {
			s.OverlapDays = c.OverlapDays
		}
		filter := t.Definition.prover().Describe(t.claim(s, c))
		s.FilterNotNull, roles[s.Filter] = filter.NotNull, filter.Role
		specs = append(specs, withLayout(s, *t))
	}
	slices.SortStableFunc(specs, func(a, b Spec) int { return cmp.Compare(roles[a.Filter], roles[b.Filter]) })
	for _, s := range specs[:min(len(specs), maxFilters)] {
		trials = append(trials, t.try(s, growth, c))
	}
	slices.SortStableFunc(trials, func(a, b trial) int { return cmp.Compare(a.doubts(), b.doubts()) })
	return trials
}

// doubts ranks a trial: proven, for review, or blocked.
func (t trial) doubts() int { return Note.rank() - worst(t.hazards).rank() }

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

var readinessOf = map[Severity]Readiness{Block: Blocked, NeedsReview: Review, Note: Ready}

// Recommend chooses a table's config, and says how far it can be trusted. It is ready only if the rules
// prove it exact, and every premise of that proof has evidence.
func Recommend(t Table, c Config) Recommendation {
	t.define()
	growth := measure(t, c)
	best := t.bestTrial(growth, c)
	spec := best.spec
	r := Recommendation{
		Model: growth.Model, Strategy: spec.Strategy, Readiness: readinessOf[worst(best.hazards)],
		KeyCandidates: KeyCandidates(t.Columns, c), Key: t.Key, DailyRedundantGB: growth.DailyRedundantGB,
		Hazards: best.hazards, Premises: best.premises, Cursors: append([]CursorCount{}, t.Cursors...), Rehearsal: t.Rehearsal,
		ComputesAll: best.filter.ComputesAll,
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
	}
	r.Alternative, r.Notes = alternative(t, c), notes(r, spec, growth)
	return r
}

// bestTrial takes the config that a rehearsal matched, as the better ones then did not. That config needs its own proof.
func (t *Table) bestTrial(growth Candidate, c Config) trial {
	trials := t.trials(growth, c)
	if len(trials) == 0 {
		return t.try(Spec{Strategy: strategy(*t, c, false), Key: t.Key.Columns}, growth, c)
	}
	matched := t.Rehearsal != nil && t.Rehearsal.Verdict == Same && t.Rehearsal.Spec != nil
	if matched && worst(trials[0].hazards) != Block {
		return t.try(*t.Rehearsal.Spec, growth, c)
	}
	return trials[0]
}

func validateSQL(table source.Relation, key []string) string {
	names := strings.Join(quoteAll(key), ", ")
	return fmt.Sprintf("/* No rows means that the key is unique and never NULL. */\nselect %s, count(*) as copies\nfrom %s\ngroup by %s\nhaving count(*) > 1 or %s is null\nlimit 10;",
		names, redshiftquirks.QuoteName(table.Database, table.Schema, table.Name), names, strings.Join(quoteAll(key), " is null or "))
}

func alternative(t Table, c Config) *Alternative {
	for _, column := range FilterColumns(t.Columns, c) {
		filter := t.Definition.prover().Describe(t.claim(Spec{Filter: column.Name}, c))
		bucket := filter.Bucket
		if bucket == "" && column.Class() == source.Date {
			bucket = "day"
		}
		// A row moves out of the bucket of its update time, and would then be there twice.
		rowsMove := filter.Role == proof.UpdateTime
		keyWouldDo := len(t.Key.Columns) > 0 && !filter.Grouped
		if bucket == "" || rowsMove || keyWouldDo || worst(t.Definition.Hazards(column.Name)) == Block {
			continue
		}
		s := Spec{Strategy: DeleteInsert, Key: []string{column.Name}, Filter: column.Name, OverlapDays: c.OverlapDays, Bucket: bucket}
		s.FilterNotNull = true // a NULL key replaces nothing, so reading such rows again would double them
		s = withLayout(s, t)
		return &Alternative{s, s.Template(), fmt.Sprintf(
			"Replaces whole %ss of %s, so it needs no row key. Review that the column is never NULL, that a row never changes its %[1]s, that no %[1]s empties, and that nothing arrives more than %[3]d days late.",
			bucket, column.Name, c.OverlapDays)}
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
