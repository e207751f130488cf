package proof

import (
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/source"
)

// Plan says how a run reads each changing input of a model, when the filter is put on the inputs.
type Plan struct {
	Key []string
	// Sliced says that a run recomputes all the rows of each touched key. Otherwise the key is unique.
	Sliced bool
	// Inputs holds those that get a filter.
	Inputs       []*Input
	LookbackDays int
	// Newest is the watermark of the first input that has one.
	Newest string
	// Bucket is the unit of the key when that is one time, cut to a unit.
	Bucket string
	// FoldsWhole says that an input which is read whole is also aggregated.
	FoldsWhole bool
	Questions
}

// Questions is what probes could add to the evidence.
type Questions struct {
	Cursors []Cursor
	Ties    []Tie
	// Checks holds the premises that rest on such a count alone.
	Checks []Check
}

// Check says that a column of a node is never NULL or, if it has a LoadTime, never later than the lookback.
type Check struct {
	Node             *source.Node
	Column, LoadTime string
}

// checkOf returns the check on a stored column, unless no tag can name its table.
func checkOf(c storedColumn, loadTime string) []Check {
	if c.table.node == nil {
		return nil
	}
	return []Check{{c.table.node, c.name, loadTime}}
}

// Input is one place where the model names an input.
type Input struct {
	Rows *sqlbind.Rows
	// Keys holds the slice's keys as SQL in the input's columns. It is nil when a filter on the Cursor is enough.
	Keys []string
	// Cursor is the input's column that shows a recent row. It is empty for an input that is never written.
	Cursor  string
	NotNull bool
	// Bucket is the unit to which the cutoff is cut, so that a run reads whole buckets.
	Bucket string
	// EventTime is set when the one key is a bucket of that column, and a probe found no row much later than it.
	// The touched buckets then lie close together, so a run reads all from the first on, which is a plain range.
	EventTime string
	// IsSteady says that the input gets rows with a present time every few days.
	IsSteady bool
	Watermark
	Sides []Side
	// Path lists the models and sources whose column the Cursor plainly is, from the input up.
	Path []Step
}

// Side is an input that is read whole. A row is recent too if its values of On are among the Keys of recent rows there.
type Side struct {
	On     []string
	Inputs []*Input
}

// Step is a column of a node.
type Step struct {
	Node   source.NodeID
	Column string
}
