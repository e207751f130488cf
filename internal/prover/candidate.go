package prover

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/figure"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/redshiftquirks"
)

// Candidates lists the tables that are costly enough to rebuild, most wasteful first.
func Candidates(tables []Table, c incremental.Config) []incremental.Candidate {
	rows := []incremental.Candidate{}
	for _, t := range tables {
		if r := measure(t, c); r.BuildCount > 0 && incremental.Score(statsOf(r), c).IsListed {
			rows = append(rows, r)
		}
	}
	slices.SortFunc(rows, func(a, b incremental.Candidate) int {
		return compareNullsLast(a.WasteScore, a.Model, b.WasteScore, b.Model)
	})
	return rows
}

// statsOf takes an unknown size for 0, which reaches only a minimum of 0.
func statsOf(r incremental.Candidate) incremental.Stats {
	return incremental.Stats{
		SizeGB: *cmp.Or(r.SizeGB, new(0.0)), BuildsPerDay: r.BuildsPerDay, AvgBuildSeconds: r.AvgBuildSeconds, MaxBuildSeconds: r.MaxBuildSeconds,
		Days: r.QualifiedDays, RowsAtStart: *cmp.Or(r.RowsAtStart, new(int64)), RowsAtEnd: *cmp.Or(r.RowsAtEnd, new(int64)),
	}
}

func compareNullsLast(a *float64, x lineage.Model, b *float64, y lineage.Model) int {
	return lineage.CompareScores(*cmp.Or(a, new(-1.0)), x, *cmp.Or(b, new(-1.0)), y)
}

func measure(t Table, c incremental.Config) incremental.Candidate {
	d := t.ExternalDML
	r := incremental.Candidate{
		Model: lineage.ModelOf(&t.Node), BuildCount: len(t.Builds), BuildsPerDay: float64(len(t.Builds)) / max(t.CoveredDays, 1), Growth: []incremental.DayRows{},
		DMLCount: d.Total(), InsertCount: d.Inserts, UpdateCount: d.Updates, DeleteCount: d.Deletes, MergeCount: d.Merges,
	}
	var total time.Duration
	for _, b := range t.Builds {
		total += b.Elapsed
		r.MaxBuildSeconds = max(r.MaxBuildSeconds, b.Elapsed.Seconds())
		if b.Rows == nil || b.Batch {
			continue
		}
		day := b.Start.UTC().Truncate(24 * time.Hour)
		if n := len(r.Growth); n > 0 && r.Growth[n-1].Day.Equal(day) {
			r.Growth = r.Growth[:n-1]
		}
		r.Growth = append(r.Growth, incremental.DayRows{Day: day, Rows: *b.Rows})
	}
	r.AvgBuildSeconds, r.QualifiedDays = total.Seconds()/float64(max(len(t.Builds), 1)), len(r.Growth)
	if n := len(r.Growth); n > 0 {
		r.RowsAtStart, r.RowsAtEnd = new(r.Growth[0].Rows), new(r.Growth[n-1].Rows)
	}
	r.TotalRows = cmp.Or(t.Rows, r.RowsAtEnd)
	if t.Bytes != nil {
		r.SizeGB = new(redshiftquirks.GB(*t.Bytes))
	}
	rating := incremental.Score(statsOf(r), c)
	r.Tier, r.RedundancyRate, r.GrowthReliable = rating.Tier, rating.RedundancyRate, rating.RedundancyRate != nil
	if r.SizeGB != nil {
		r.WasteScore = &rating.WasteScore
	}
	if r.SizeGB != nil && r.GrowthReliable {
		r.DailyRedundantGB = new(rating.WasteScore * *r.RedundancyRate)
	}
	r.Reason = whyTier(r, c)
	return r
}

func whyTier(r incremental.Candidate, c incremental.Config) string {
	reason := fmt.Sprintf("Built %s, in %.0f s on average. ", figure.Often(r.BuildsPerDay), r.AvgBuildSeconds)
	if r.Tier == incremental.InsufficientHistory {
		return reason + fmt.Sprintf("Its rows are known for %s, and %s needed to see growth.",
			plural.Count(r.QualifiedDays, "day"), plural.Phrase(c.MinQualifiedDays, "is", "are"))
	}
	if r.RowsAtEnd != nil {
		reason += fmt.Sprintf("Rows went from %d to %d over %s", *r.RowsAtStart, *r.RowsAtEnd, plural.Count(r.QualifiedDays, "day"))
	}
	if r.Tier == incremental.VerifyGrowth {
		return reason + ": rows leave the table, or it is empty."
	}
	reason += fmt.Sprintf(", so %.0f%% of the last build was there at the start.", 100**r.RedundancyRate)
	for i := 1; i < len(r.Growth); i++ {
		if r.Growth[i].Rows < r.Growth[i-1].Rows {
			return reason + " The count dipped on " + r.Growth[i].Day.Format(time.DateOnly) + "."
		}
	}
	return reason
}
