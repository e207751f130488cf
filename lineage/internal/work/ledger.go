// Package work finds which part of the time of statements is each model's, and the warehouse's rates.
package work

import (
	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/source"
)

// Ledger sums samples of work.
type Ledger struct {
	Rates    Rates
	Nodes    []*Work
	graph    *graph.Graph
	rates    rateSamples
	profiles map[uint64]*profile
	splitter splitter
	kept     []int32
}

// NewLedger makes an empty Ledger.
func NewLedger(g *graph.Graph) *Ledger {
	return &Ledger{graph: g, Nodes: make([]*Work, len(g.Vertices)), profiles: map[uint64]*profile{}}
}

// HasSamples reports whether any statement computed a model.
func (a *Ledger) HasSamples() bool { return len(a.profiles) > 0 }

// Range is an estimate with its bounds.
type Range struct{ Low, Mid, High float64 }

// Rates is what this warehouse takes, in seconds, to pass a row through a step and to write one.
type Rates struct {
	Read, Write Range
	// Overhead is the mean time of a build outside its segments.
	Overhead float64
	// Assumed says that the log lacks plain scans or copies, so that the rates are rough.
	Assumed bool
}

// Work estimates, in seconds, what computing a view or building a table takes, over the Views window.
type Work struct {
	// Seconds is one whole computation, and Rows its result.
	Seconds, Rows float64
	// ScanSeconds is the part of it that scans stored tables, and ReadSeconds a scan of the result if it were stored.
	ScanSeconds, ReadSeconds float64
	// Shares gives the part of Seconds that goes to each parent that is a view or ephemeral.
	Shares map[source.NodeID]float64
	// Direct is the time that statements which name a view spent computing it. Low counts only the
	// segments that are the view's alone, and statements whose text confirms it.
	Direct Range
	// Reads counts those statements, and Scans the same in whole scans: a selective read is less than one.
	Reads, Scans float64
	// Unconfirmed is the part of Direct.Mid that rests on scans alone, as the text was cut or absent.
	Unconfirmed float64
}
