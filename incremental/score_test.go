package incremental_test

import (
	"fmt"
	"testing"

	"github.com/matadvisor/matadvisor/incremental"
)

func ExampleScore() {
	table := incremental.Stats{SizeGB: 50, BuildsPerDay: 4, AvgBuildSeconds: 400, Days: 7, RowsAtStart: 99e6, RowsAtEnd: 100e6}
	rating := incremental.Score(table, incremental.DefaultConfig())
	fmt.Println(rating.Tier, rating.WasteScore)
	// Output: Strong Candidate 200
}

func TestEachTierBeginsAtItsRate(t *testing.T) {
	c := incremental.Config{MinQualifiedDays: 3, StrongRate: 0.9, CandidateRate: 0.7, ModerateRate: 0.5}
	for atStart, want := range map[int64]incremental.Tier{
		101: incremental.VerifyGrowth, 100: incremental.Strong, 90: incremental.Strong, 89: incremental.Good, 70: incremental.Good,
		69: incremental.Moderate, 50: incremental.Moderate, 49: incremental.LowROI,
	} {
		if got := incremental.Score(incremental.Stats{Days: 3, RowsAtStart: atStart, RowsAtEnd: 100}, c).Tier; got != want {
			t.Errorf("%d of 100 rows: %s", atStart, got)
		}
	}
	if got := incremental.Score(incremental.Stats{Days: 2, RowsAtStart: 100, RowsAtEnd: 100}, c).Tier; got != incremental.InsufficientHistory {
		t.Errorf("two days: %s", got)
	}
}
