package planner

import (
	"slices"
	"time"
)

// cadence is the times at which something happened, in order.
type cadence []time.Time

const (
	// roundLength is how long writes to one table count as one load.
	roundLength = 30 * time.Minute
	// runLength is how far apart two models of one dbt run may be built.
	runLength = 2 * time.Hour
	// most is the share of loads or builds that a cadence must serve. The rest allows for failed runs and runs by hand.
	most = 0.8
)

// rounds keeps the last write of each load.
func (c cadence) rounds() (ends cadence) {
	var start time.Time
	for _, at := range c {
		if len(ends) > 0 && at.Sub(start) <= roundLength {
			ends[len(ends)-1] = at
			continue
		}
		start = at
		ends = append(ends, at)
	}
	return ends
}

// interval is the mean time between two, and at most a day where there are too few to tell.
func (c cadence) interval() time.Duration {
	if len(c) < 2 {
		return 24 * time.Hour
	}
	return c[len(c)-1].Sub(c[0]) / time.Duration(len(c)-1)
}

// next returns the place of the first time from a moment on, which may be the length.
func (c cadence) next(from time.Time) int {
	i, _ := slices.BinarySearchFunc(c, from, time.Time.Compare)
	return i
}

// covers reports whether most of some builds were in the same dbt run as one of these.
func (c cadence) covers(builds cadence) bool {
	reach := min(runLength, builds.interval()/2)
	covered := 0
	for _, at := range builds {
		if i := c.next(at.Add(-reach)); i < len(c) && c[i].Sub(at) < reach {
			covered++
		}
	}
	return float64(covered) >= most*float64(len(builds))
}

// follows says how some runs serve the loads of one table. They keep up if most loads get a run of their own, and soon.
func (c cadence) follows(loads cadence) (keepsUp bool, longestWait time.Duration) {
	soon := max(time.Hour, c.interval()/2)
	served, waiting, last := 0, 0, -1
	for _, at := range loads {
		i := c.next(at)
		if i == len(c) && len(c) > 1 && at.Sub(c[i-1]) <= c.interval() {
			break // the log ends before its run is due
		}
		waiting++
		if i == len(c) {
			longestWait = max(longestWait, c.interval())
			continue
		}
		longestWait = max(longestWait, c[i].Sub(at))
		if i != last && c[i].Sub(at) <= soon {
			served++
		}
		last = i
	}
	return served > 0 && float64(served) >= most*float64(waiting), longestWait
}
