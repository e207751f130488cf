package prover

import (
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/codes"
	"github.com/matadvisor/matadvisor/internal/figure"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/internal/slicing"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Rank orders recommendations by their redundant scans, unknown ones last.
func Rank(rows []incremental.Recommendation) {
	slices.SortFunc(rows, func(a, b incremental.Recommendation) int {
		return compareNullsLast(a.DailyRedundantGB, a.Model, b.DailyRedundantGB, b.Model)
	})
}

// Recommend chooses a table's config, and says how far it can be trusted. It is ready only if the rules
// prove it exact, and every premise of that proof has evidence. Whether it pays is for the plan to say.
func Recommend(t Table, c incremental.Config) incremental.Recommendation {
	t.define()
	growth := measure(t, c)
	best, other := t.forms(c)
	r := t.recommend(best, other, growth, c)
	if other != nil && other.spec.Method == incremental.ByCursor {
		r.Fallback = new(t.recommend(*other, &best, growth, c))
	}
	if r.Spec != nil && r.Spec.Slices != nil && len(r.Spec.Key) > 0 && growth.BuildCount > 0 {
		r.Variants = t.variants(best, r.Fallback, other, growth, c)
	}
	return r
}

func (t Table) variants(best form, fallback *incremental.Recommendation, other *form, growth incremental.Candidate, c incremental.Config) (rows []incremental.Recommendation) {
	add := func(f form) {
		row := t.recommend(f, other, growth, c)
		row.Hazards = slices.DeleteFunc(row.Hazards, func(h incremental.Hazard) bool { return h.Code == codes.NoSliceKey })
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
	plans := slicing.Others(r.query, t.hints(r))
	const severalTimes = 1.5
	if growth.BuildsPerDay > severalTimes {
		plans = append(plans, slicing.Slice(r.query, nil))
	}
	// A rehearsal that matched speaks for its own key alone.
	if t.Rehearsal != nil && t.Rehearsal.Verdict != incremental.Differs {
		t.Rehearsal = nil
	}
	for _, plan := range plans {
		f := t.slicedFormBy(r, plan, c)
		add(f)
		addByRecentRows(f)
	}
	return rows
}

func (t *Table) recommend(best form, other *form, growth incremental.Candidate, c incremental.Config) incremental.Recommendation {
	r := incremental.Recommendation{
		Model: growth.Model, Strategy: t.strategy(c), Readiness: t.readinessOf(best, c),
		KeyCandidates: KeyCandidates(t.Columns, c), Key: t.Key, DailyRedundantGB: growth.DailyRedundantGB,
		Cursors: append([]incremental.CursorCount{}, t.Cursors...), Ties: []incremental.TieCount{}, Rehearsal: t.Rehearsal, Guards: []incremental.Guard{},
	}
	r.Premises, r.Hazards = t.judge(best, c)
	if len(r.KeyCandidates) > 0 {
		r.BestKey, r.ValidateSQL = &r.KeyCandidates[0], new(validateSQL(t.Node.Relation, r.KeyCandidates[:1]))
	}
	if len(r.Columns) > 0 {
		r.ValidateSQL = new(validateSQL(t.Node.Relation, r.Columns))
	}
	if s := best.spec; s != nil && r.Readiness != incremental.Blocked {
		if r.Readiness != incremental.Ready {
			s.Why = ""
		}
		r.Spec, r.Template, r.Strategy, r.Method, r.SliceKey = s, new(s.Template()), s.Strategy, &s.Method, &s.Key
		r.Guards, r.Microbatch, r.Alternative = append(r.Guards, best.guards...), byMicrobatch(*t, c), t.alternativeOf(other, c)
		r.ComputesAll = s.Method == incremental.ByFingerprint && len(s.Key) == 0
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
	names := strings.Join(redshiftquirks.QuoteNames(key), ", ")
	return fmt.Sprintf("/* No rows means that the key is unique and never NULL. */\nselect %s, count(*) as copies\nfrom %s\ngroup by %s\nhaving count(*) > 1 or %s is null\nlimit 10;",
		names, redshiftquirks.QuoteName(table.Database, table.Schema, table.Name), names, strings.Join(redshiftquirks.QuoteNames(key), " is null or "))
}

func notes(r incremental.Recommendation, growth incremental.Candidate) string {
	var parts []string
	add := func(format string, args ...any) { parts = append(parts, fmt.Sprintf(format, args...)) }
	if r.Spec != nil {
		add("%s", specInWords(*r.Spec))
	}
	if r.Spec != nil && len(r.Spec.AuditColumns) > 0 {
		add("%s will hold the value of each row's last write, and no longer that of the last build.", strings.Join(r.Spec.AuditColumns, " and "))
	}
	switch r.Readiness {
	case incremental.Blocked:
		add("Blocked: %s To unblock it: %s", r.Hazards[0].Message, r.Hazards[0].Remedy)
	case incremental.Review:
		add("For review: %s", r.Hazards[0].Message)
	case incremental.Ready, incremental.Accepted:
		for _, h := range r.Hazards {
			if h.Code == codes.FrozenInput || h.Code == codes.NoSliceKey {
				add("%s", h.Message)
			}
		}
	}
	if growth.BuildCount > 0 && growth.TotalRows != nil {
		add("It has %s, rebuilt %s.", plural.Count(*growth.TotalRows, "row"), figure.Often(growth.BuildsPerDay))
	}
	if r.Rehearsal != nil {
		add("Rehearsal %s: %s", r.Rehearsal.Verdict, r.Rehearsal.Reason)
	}
	return strings.Join(parts, " ")
}

func specInWords(s incremental.Spec) string {
	key, lookback := strings.Join(s.Key, ", "), plural.Count(s.OverlapDays, "day")
	switch {
	case s.Method == incremental.ByFingerprint && len(s.Key) == 0:
		return "A sliced run builds it only if a fingerprint of its inputs has changed."
	case s.Method == incremental.ByFingerprint:
		return fmt.Sprintf("A sliced run replaces the rows of each (%s) whose inputs have another fingerprint.", key)
	case s.Sliced:
		return fmt.Sprintf("%s replaces all the rows of each (%s) that its input has touched since %s before the newest %s.", s.Strategy, key, lookback, s.Filter)
	}
	return fmt.Sprintf("%s on (%s) reads again the last %s of %s.", s.Strategy, key, lookback, s.Filter)
}
