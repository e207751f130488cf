package cost

import (
	"path"
	"time"

	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/source"
)

// Load is warehouse time a day. Each statement counts for one model alone, so loads add up.
type Load struct {
	BuildSeconds float64 `json:"build_seconds_per_day"`
	ReadSeconds  float64 `json:"read_seconds_per_day"`
	TestSeconds  float64 `json:"test_seconds_per_day"`
	// USD is its share of the bill, or nil without a price.
	USD *float64 `json:"usd_per_day"`
}

// Seconds is the sum of the three.
func (l Load) Seconds() float64 { return l.BuildSeconds + l.ReadSeconds + l.TestSeconds }

// Model is what one model takes.
type Model struct {
	lineage.Model
	Materialized source.Materialization `json:"materialized"`
	Path         string                 `json:"path"`
	Parents      []source.NodeID        `json:"parents"`
	Tags         []string               `json:"tags"`
	Owner        string                 `json:"owner"`
	Group        string                 `json:"group"`
	Load
	BuildsPerDay float64 `json:"builds_per_day"`
	// ComputeSeconds is what one computation of a view takes. That time is in the figures of the models that read it. It is nil for any other model.
	ComputeSeconds *float64 `json:"seconds_per_computation"`
	// WeeklyGrowth is the share by which its time a day grows in a week, or nil when too few days are covered.
	WeeklyGrowth *float64 `json:"weekly_growth"`
	// Readers holds the costliest few.
	Readers []Reader `json:"readers"`
	// HasLayout says that its config has a sort or a dist.
	HasLayout bool `json:"has_sort_or_dist"`
	// Since is from when its rates are taken, or nil if they are those of the whole log.
	Since *time.Time `json:"rates_since"`
	// Days leaves out those on which it took no time.
	Days []Day `json:"days"`
}

// Reader is one user and application that reads a model.
type Reader struct {
	User        string  `json:"user"`
	Application string  `json:"application"`
	Reads       float64 `json:"reads_per_day"`
	Seconds     float64 `json:"seconds_per_day"`
}

// Day is the time of one UTC day.
type Day struct {
	Date         string  `json:"day"`
	BuildSeconds float64 `json:"build_seconds"`
	ReadSeconds  float64 `json:"read_seconds"`
	TestSeconds  float64 `json:"test_seconds"`
}

// Rollups sums the models in five ways. A model counts under each of its tags.
type Rollups struct {
	Tags     []Rollup `json:"tags"`
	Owners   []Rollup `json:"owners"`
	Groups   []Rollup `json:"groups"`
	Folders  []Rollup `json:"folders"`
	Packages []Rollup `json:"packages"`
}

// Rollup sums the models that share a name. The empty name stands for those that have none.
type Rollup struct {
	Name   string `json:"name"`
	Models int    `json:"models"`
	Load
}

// Folder returns the folder of the model's file, or "".
func (m *Model) Folder() string {
	if folder := path.Dir(m.Path); folder != "." {
		return folder
	}
	return ""
}
