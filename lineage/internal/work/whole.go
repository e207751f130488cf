package work

import (
	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/lineage/internal/steps"
	"github.com/matadvisor/matadvisor/source"
)

// whole scales a view's fullest sample to a computation of all its rows.
func (e *estimator) whole(v *graph.Vertex, s *sample) *Work {
	var scanned float64
	largest := steps.Step{Relation: graph.None}
	for _, step := range s.steps {
		if step.Op != steps.Scan {
			continue
		}
		scanned += float64(step.In)
		if step.In >= largest.In {
			largest = step
		}
	}
	scanScale, rowScale := e.scales(v, largest)
	scanned *= scanScale
	seconds, scans := s.total()
	w := &Work{Shares: map[source.NodeID]float64{}, ScanSeconds: scans * scanScale, Rows: s.rowsGiven() * rowScale}
	rate := e.Rates.Read.Mid
	if wasFiltered := rowScale > 2; wasFiltered {
		w.ScanSeconds = max(w.ScanSeconds, scanned*rate)
	}
	w.Seconds = w.ScanSeconds + (seconds-scans)*rowScale
	if keepsEveryRow(v) && rowScale <= 2 {
		e.restoreJoinedRows(w, s)
	}
	w.ReadSeconds = w.Rows * max(rate, w.ScanSeconds/max(scanned, 1))
	return w
}

func keepsEveryRow(v *graph.Vertex) bool { return !v.Work.Filters && v.Work.Limits == 0 }

// heavyPasses is what a row is taken to cost a heavy step, in plain passes, where the sample has too few rows to tell.
const heavyPasses = 2

// restoreJoinedRows adds the rows that a reader's filter on a smaller table kept out of a join, and out of all that follows.
func (e *estimator) restoreJoinedRows(w *Work, s *sample) {
	var most, lacking float64
	wholeIn := make([]float64, len(s.steps))
	scale := make([]float64, len(s.steps))
	for _, step := range s.steps {
		most = max(most, float64(step.In))
	}
	rows := w.Rows
	for i, step := range s.steps {
		in, out := float64(step.In), float64(step.Out)
		wholeOut := min(out*max(scale[i], 1), max(most, out))
		if step.Op == steps.Scan && out*2 < in {
			wholeOut = in
		}
		if step.Op.IsHeavy() && step.Op != steps.Regroup {
			lacking += max(wholeIn[i]-in, 0)
		}
		if step.Next == graph.None {
			rows = max(rows, wholeOut)
			continue
		}
		wholeIn[step.Next] = max(wholeIn[step.Next], wholeOut)
		scale[step.Next] = max(scale[step.Next], wholeOut/max(out, 1))
	}
	if rows > 2*w.Rows {
		w.Rows = rows
		w.Seconds += lacking * heavyPasses * e.Rates.Read.Mid
	}
}

// scales returns how many times more rows a whole computation would scan, and keep. Even the fullest
// read may have pushed a filter down, while a view with none of its own keeps every row.
func (e *estimator) scales(v *graph.Vertex, largest steps.Step) (scanScale, rowScale float64) {
	if !keepsEveryRow(v) || largest.In == 0 {
		return 1, 1
	}
	scanScale = 1
	in := float64(largest.In)
	// A table that merely grew since the sample has not been pruned.
	if stored := e.storedRows(largest.Relation); stored > 2*in {
		scanScale = stored / in
	}
	return scanScale, scanScale * in / float64(max(largest.Out, 1))
}

func (e *estimator) storedRows(id graph.Relation) float64 {
	if id == graph.None {
		return 0
	}
	if t := e.graph.Relations[id].Table; t != nil && t.RowCount() != nil {
		return float64(*t.RowCount())
	}
	return 0
}
