package lineage

import (
	"time"

	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/lineage/internal/match"
	"github.com/matadvisor/matadvisor/source"
)

// stepCount sums the time of the queries and builds that name the project's relations. When sys_query_detail
// was cut short, it lets the statements that have steps stand for those that have none.
type stepCount struct {
	timeSplit
	statements int64
	// byView holds the time of the statements that computed a view for themselves.
	byView []timeSplit
}

type timeSplit struct{ withSteps, stepless time.Duration }

func (t *timeSplit) add(s *match.Statement) {
	if len(s.Segments) == 0 {
		t.stepless += s.Running()
	} else {
		t.withSteps += s.Running()
	}
}

// factor is all the time over that with steps, or 1 if there is none to go by.
func (t timeSplit) factor() float64 {
	if t.withSteps == 0 {
		return 1
	}
	return 1 + t.stepless.Seconds()/t.withSteps.Seconds()
}

func (c *stepCount) count(s *match.Statement) {
	needsSteps := s.Type == source.Select || s.Type == source.CTAS || s.Type == source.Insert
	if !needsSteps || len(s.Named) == 0 {
		return
	}
	c.add(s)
	if len(s.Segments) == 0 {
		c.statements++
	}
	for _, root := range s.Roots {
		if root.Node != graph.None {
			c.byView[root.Node].add(s)
		}
	}
}

// isShort reports whether over a twentieth of the time has no steps. A whole log has some that the leader node ran alone.
func (c *stepCount) isShort() bool { return c.stepless*19 > c.withSteps }

// extrapolate scales a view's reads up to those without steps. The low bound stays at what was seen.
func (c *stepCount) extrapolate(view graph.Node, w *Work) {
	if w == nil || !c.isShort() {
		return
	}
	factor := c.byView[view].factor()
	for _, sum := range []*float64{&w.Direct.Mid, &w.Direct.High, &w.Reads, &w.Scans, &w.Unconfirmed, &w.Doubtful} {
		*sum *= factor
	}
}

func (c *stepCount) scaleUp(sum int64) int64 {
	if !c.isShort() {
		return sum
	}
	return int64(float64(sum) * c.factor())
}

func (c *stepCount) warning() []source.Warning {
	if !c.isShort() {
		return nil
	}
	consequence := "A view's reads are priced from those that have steps, and count in the low bounds only if they do."
	if c.withSteps == 0 {
		consequence = "Their time cannot be divided between a model and its reader, so no saving counts it."
	}
	return []source.Warning{source.Warnf(source.NoSteps,
		"%s, with %.0f%% of the time spent on the project, had no steps. %s Supply sys_query_detail for the same period as sys_query_history.",
		plural.Count(c.statements, "statement"), 100*c.stepless.Seconds()/(c.stepless+c.withSteps).Seconds(), consequence)}
}
