// Package probe bounds the read-only queries that check a key, count a cursor and rehearse a config on your warehouse.
// Set Config.Probe or Config.Rehearse to have Analyze send them, or call FindKey or Rehearse for one table.
package probe

import (
	"time"
)

// Config bounds the cost of probes. A zero is a real 0; see DefaultConfig.
type Config struct {
	// Threshold is the approximate share of distinct values at which a key is worth counting exactly.
	Threshold float64
	// MaxStatements caps the scans of one table in search of its key.
	MaxStatements int
	// Concurrency is how many tables are probed at once. Above 1 it needs a warehouse with a pool.
	Concurrency int
	// MaxRehearsals caps the models rehearsed in one analysis, and MaxOverlapDays is the lookback that is tried when a cursor's own misses rows.
	MaxRehearsals, MaxOverlapDays int
	// Timeout bounds one table's probe or rehearsal. Zero sets no bound.
	Timeout time.Duration
}

// DefaultConfig returns the defaults.
func DefaultConfig() Config {
	return Config{Threshold: 0.95, MaxStatements: 20, Concurrency: 1, MaxRehearsals: 10, MaxOverlapDays: 30, Timeout: 30 * time.Minute}
}
