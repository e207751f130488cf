package steps

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/source"
)

func pick[T any](dice *rand.Rand, choices ...T) T { return choices[dice.IntN(len(choices))] }

// jumble makes a statement whose steps follow no plan.
func jumble(dice *rand.Rand) source.Statement {
	s := source.Statement{Execution: time.Minute, Elapsed: 2 * time.Minute}
	for range 1 + dice.IntN(8) {
		segment := source.Segment{Duration: time.Duration(1+dice.IntN(9)) * time.Second, Child: pick[int32](dice, 1, 1, 1, 2), Stream: dice.Int32N(3)}
		for range dice.IntN(6) {
			step := source.Step{RowsOut: pick[int64](dice, 0, 1, 1000, 1e6), PlanNode: dice.Int32N(3), PlanParent: dice.Int32N(3)}
			step.Kind = pick[source.StepKind](dice, "scan", "scan", "scan", "insert", "delete", "hash", "hashjoin", "merge", "nestloop",
				"aggregate", "sort", "window", "distribute", "broadcast", "save", "return", "project", "unheard of")
			if step.Kind == source.ScanStep || step.Kind == source.InsertStep {
				step.Relation.Name = pick(dice, "", "orders", "volt_tt_1", "volt_tt_2")
			}
			segment.Steps = append(segment.Steps, step)
		}
		s.Segments = append(s.Segments, segment)
	}
	return s
}

func TestAnyStepsGiveATreeThatSumsToTheExecutionTime(t *testing.T) {
	var builder Builder
	var tree Tree
	for seed := range uint64(20_000) {
		s := jumble(rand.New(rand.NewPCG(seed, 0)))
		builder.Build(&tree, &s, func(*source.Segment, *source.Step) graph.Relation { return 0 })
		for i, step := range tree.Steps {
			leadsBack := step.Next != graph.None && int(step.Next) <= i
			if leadsBack || int(step.Origin) >= i {
				t.Fatalf("seed %d: step %d is %+v", seed, i, step)
			}
		}
		var total time.Duration
		for from := range ByStream(tree.Steps) {
			total += tree.Streams[tree.Steps[from].Stream]
		}
		if len(tree.Steps) > 0 && (total-s.Execution).Abs() > time.Microsecond {
			t.Fatalf("seed %d: the streams take %v", seed, total)
		}
	}
}
