package writes

import (
	"strings"

	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/lineage/internal/match"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// slicedStep is a statement of a sliced run, other than its build: a fingerprint, a count or a check.
// Whether its dbt target is production's is known only when the log has ended.
type slicedStep struct {
	node   graph.Node
	target string
	label  *graph.Node
}

// noteSlicedRun gives a write of a model's state to that model. The one that takes out the seal begins a run.
func (l *Log) noteSlicedRun(w *write) {
	name := w.target
	table, isState := strings.CutSuffix(name.Name, redshiftquirks.StateSuffix)
	if !isState {
		return
	}
	name.Name = table
	node := l.graph.OwnerOf(l.matcher.RelationOf(name))
	if node == graph.None {
		return
	}
	*w.label = node
	if w.verb == sqltext.Delete && w.InTables && strings.Contains(w.Text, "where part = -2") {
		l.Nodes[node].SlicedRuns = append(l.Nodes[node].SlicedRuns, w.Start)
	}
}

// AddToSlicedRun reports whether a statement that writes no model is a step of a sliced model's run. Its label is then set in Decide.
func (l *Log) AddToSlicedRun(s *match.Statement, label *graph.Node) bool {
	node := l.graph.Find(source.NodeID(s.Comment.NodeID))
	if node == graph.None || !l.graph.Vertices[node].Is(source.AsSliced) {
		return false
	}
	l.slicedSteps = append(l.slicedSteps, slicedStep{node, s.Comment.Target, label})
	return true
}

func (l *Log) settleSlicedSteps() {
	for _, step := range l.slicedSteps {
		if isOurs, isSeen := l.isOurTarget[step.target]; isOurs || !isSeen {
			*step.label = step.node
		}
	}
	l.slicedSteps = nil
}
