package incremental

import (
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/internal/slicing"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Readiness says whether advice can be applied unread.
type Readiness string

// The levels of readiness. Accepted is exact but for an input that the user has declared frozen.
const (
	Ready    Readiness = "ready"
	Accepted Readiness = "accepted"
	Review   Readiness = "review"
	Blocked  Readiness = "blocked"
)

// IsSettled reports whether advice needs no review: it is proven, or what it leaves open has been accepted.
func (r Readiness) IsSettled() bool { return r == Ready || r == Accepted }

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
	// Template and Spec are nil where no config is known, or the evidence is against it.
	Template *string `json:"dbt_config_template"`
	Spec     *Spec   `json:"config"`
	// Alternative is the config of the other Method, if the model has one.
	Alternative *Alternative `json:"alternative"`
	Rehearsal   *Rehearsal   `json:"rehearsal"`

	Premises []Premise `json:"premises"`
	// Cursors holds what probes measured of the stored columns behind the filter.
	Cursors []CursorCount `json:"cursor_counts"`
	// Ties is empty, but in saved reports.
	Ties []TieCount `json:"tie_counts"`
	// Guards holds the dbt tests to add with the config.
	Guards []Guard `json:"guards"`
	// Microbatch is set where the inputs declare an event_time.
	Microbatch *Alternative `json:"microbatch"`
	// ComputesAll says that a run which writes anything computes every row.
	ComputesAll bool `json:"computes_all_rows"`
	// Method and SliceKey are nil where there is no Spec. An empty SliceKey means that a run builds the model whole or skips it.
	Method   *Method   `json:"method"`
	SliceKey *[]string `json:"slice_key"`
	// Fallback is the same row for a cursor that needs review. A plan offers it where the fingerprints would cost too much.
	Fallback *Recommendation `json:"-"`
	// Variants holds the same row for other exact configs of a sliced model: by other keys, by none, and by recent rows. A plan takes the cheapest.
	Variants []Recommendation `json:"-"`
}

// WithSlices returns the row of a sliced model with another config for the same key.
func (r Recommendation) WithSlices(config source.Slices) Recommendation {
	spec := *r.Spec
	spec.Slices = &config
	r.Spec, r.Template = &spec, new(spec.Template())
	return r
}

// Rank orders recommendations by their redundant scans, unknown ones last.
func Rank(rows []Recommendation) {
	slices.SortFunc(rows, func(a, b Recommendation) int {
		return compareNullsLast(a.DailyRedundantGB, a.Model, b.DailyRedundantGB, b.Model)
	})
}

// Recommend chooses a table's config, and says how far it can be trusted. It is ready only if the rules
// prove it exact, and every premise of that proof has evidence. Whether it pays is for the plan to say.
func Recommend(t Table, c Config) Recommendation {
	t.define()
	growth := measure(t, c)
	best, other := t.forms(c)
	r := t.recommend(best, other, growth, c)
	if other != nil && other.spec.Method == ByCursor {
		r.Fallback = new(t.recommend(*other, &best, growth, c))
	}
	if r.Spec != nil && r.Spec.Slices != nil && len(r.Spec.Key) > 0 && growth.BuildCount > 0 {
		r.Variants = t.variants(best, r.Fallback, other, growth, c)
	}
	return r
}

func (t Table) variants(best form, fallback *Recommendation, other *form, growth Candidate, c Config) (rows []Recommendation) {
	add := func(f form) {
		row := t.recommend(f, other, growth, c)
		row.Hazards = slices.DeleteFunc(row.Hazards, func(h Hazard) bool { return h.Code == "no_slice_key" })
		row.Notes, row.Fallback = notes(row, growth), fallback
		rows = append(rows, row)
	}
	addByRecentRows := func(f form) {
		if recent, isProven := t.byRecentRows(f, c); isProven {
			add(recent)
		}
	}
	addByRecentRows(best)
	r, _ := t.read() // it has given a form
	hints := t.hints(r)
	plans := slicing.Others(r.query, hints, slicing.Choose(r.query, hints))
	const severalTimes = 1.5
	if growth.BuildsPerDay > severalTimes {
		plans = append(plans, slicing.Slice(r.query, nil))
	}
	// A rehearsal that matched speaks for its own key alone.
	if t.Rehearsal != nil && t.Rehearsal.Verdict != Differs {
		t.Rehearsal = nil
	}
	for _, plan := range plans {
		f := t.slicedFormBy(r, plan, c)
		add(f)
		addByRecentRows(f)
	}
	return rows
}

func (t *Table) recommend(best form, other *form, growth Candidate, c Config) Recommendation {
	r := Recommendation{
		Model: growth.Model, Strategy: t.strategy(c), Readiness: t.readinessOf(best, c),
		KeyCandidates: KeyCandidates(t.Columns, c), Key: t.Key, DailyRedundantGB: growth.DailyRedundantGB,
		Cursors: append([]CursorCount{}, t.Cursors...), Ties: []TieCount{}, Rehearsal: t.Rehearsal, Guards: []Guard{},
	}
	r.Premises, r.Hazards = t.judge(best, c)
	if len(r.KeyCandidates) > 0 {
		r.BestKey, r.ValidateSQL = &r.KeyCandidates[0], new(validateSQL(t.Node.Relation, r.KeyCandidates[:1]))
	}
	if len(r.Columns) > 0 {
		r.ValidateSQL = new(validateSQL(t.Node.Relation, r.Columns))
	}
	if s := best.spec; s != nil && r.Readiness != Blocked {
		if r.Readiness != Ready {
			s.Why = ""
		}
		r.Spec, r.Template, r.Strategy, r.Method, r.SliceKey = s, new(s.Template()), s.Strategy, &s.Method, &s.Key
		r.Guards, r.Microbatch, r.Alternative = append(r.Guards, best.guards...), byMicrobatch(*t, c), t.alternativeOf(other, c)
		r.ComputesAll = s.Method == ByFingerprint && len(s.Key) == 0
		for _, f := range []*form{other, &best} {
			if f != nil && f.spec.Filter != "" {
				r.FilterColumn = &f.spec.Filter
			}
		}
	}
	if r.Spec == nil {
		r.Hazards = r.Hazards[:1] // the root cause
	}
	r.Notes = notes(r, growth)
	return r
}

func validateSQL(table source.Relation, key []string) string {
	names := strings.Join(quoteAll(key), ", ")
	return fmt.Sprintf("/* No rows means that the key is unique and never NULL. */\nselect %s, count(*) as copies\nfrom %s\ngroup by %s\nhaving count(*) > 1 or %s is null\nlimit 10;",
		names, redshiftquirks.QuoteName(table.Database, table.Schema, table.Name), names, strings.Join(quoteAll(key), " is null or "))
}

func notes(r Recommendation, growth Candidate) string {
	var parts []string
	add := func(format string, args ...any) { parts = append(parts, fmt.Sprintf(format, args...)) }
	if r.Spec != nil {
		add("%s", r.Spec.inWords())
	}
	if r.Spec != nil && len(r.Spec.AuditColumns) > 0 {
		add("%s will hold the value of each row's last write, and no longer that of the last build.", strings.Join(r.Spec.AuditColumns, " and "))
	}
	switch r.Readiness {
	case Blocked:
		add("Blocked: %s To unblock it: %s", r.Hazards[0].Message, r.Hazards[0].Remedy)
	case Review:
		add("For review: %s", r.Hazards[0].Message)
	case Ready, Accepted:
		for _, h := range r.Hazards {
			if h.Code == frozenInput || h.Code == "no_slice_key" {
				add("%s", h.Message)
			}
		}
	}
	if growth.BuildCount > 0 && growth.TotalRows != nil {
		add("It has %s, rebuilt %.1f times a day.", plural.Count(*growth.TotalRows, "row"), growth.BuildsPerDay)
	}
	if r.Rehearsal != nil {
		add("Rehearsal %s: %s", r.Rehearsal.Verdict, r.Rehearsal.Reason)
	}
	return strings.Join(parts, " ")
}

func (s Spec) inWords() string {
	key, lookback := strings.Join(s.Key, ", "), plural.Count(s.OverlapDays, "day")
	switch {
	case s.Method == ByFingerprint && len(s.Key) == 0:
		return "A sliced run builds it only if a fingerprint of its inputs has changed."
	case s.Method == ByFingerprint:
		return fmt.Sprintf("A sliced run replaces the rows of each (%s) whose inputs have another fingerprint.", key)
	case s.Sliced:
		return fmt.Sprintf("%s replaces all the rows of each (%s) that its input has touched since %s before the newest %s.", s.Strategy, key, lookback, s.Filter)
	}
	return fmt.Sprintf("%s on (%s) reads again the last %s of %s.", s.Strategy, key, lookback, s.Filter)
}
