package steps

import (
	"time"

	"github.com/matadvisor/matadvisor/source"
)

// outlasts is how many times as long as the rest of its stream a segment must run for the excess to be its own work.
const outlasts = 1.5

// maxStretch is the factor between the streams' time and the execution time beyond which the listing is in doubt.
const maxStretch = 1.5

// clock follows the segments that run together.
type clock struct {
	// hasIDs says that the statement's segments carry the ids of their streams.
	hasIDs bool
	// longest is the longest segment of those now running, or nil.
	longest *source.Segment
}

func newClock(segments []source.Segment) clock {
	for i := range segments {
		if segments[i].Stream > 0 {
			return clock{hasIDs: true}
		}
	}
	return clock{}
}

// runsAlong reports whether a segment runs at the same time as those before it.
func (c *clock) runsAlong(s *source.Segment, followsSender bool) bool {
	other := c.longest
	switch {
	case other == nil || other.Child != s.Child || other.Stream != s.Stream:
		return false
	case s.Start.IsZero() || other.Start.IsZero():
		return c.hasIDs || followsSender
	}
	delay := s.Start.Sub(other.Start)
	overlap := min(other.Duration, delay+s.Duration) - max(delay, 0)
	return 2*overlap > min(s.Duration, other.Duration)
}

// advance returns the time that a segment adds to the statement, and whether that time is a stream of its own.
// Segments that run together count once, as the longest: a receiver lasts as long as its sender, however little it does.
func (c *clock) advance(s *source.Segment, followsSender bool) (added time.Duration, isOwn bool) {
	if !c.runsAlong(s, followsSender) {
		c.longest = s
		return max(s.Duration, 0), true
	}
	before := c.longest.Duration
	if s.Duration <= before {
		return 0, false
	}
	c.longest = s
	return s.Duration - before, float64(s.Duration) > outlasts*float64(before)
}

// addTime gives time to the last stream, or to a new one. A stream that has no step yet is used again.
func (t *Tree) addTime(d time.Duration, isOwn bool) {
	if len(t.Streams) == 0 || isOwn && t.lastStreamHasSteps() {
		t.Streams = append(t.Streams, 0)
	}
	t.Streams[len(t.Streams)-1] += d
}

func (t *Tree) lastStreamHasSteps() bool {
	return len(t.Steps) > 0 && t.Steps[len(t.Steps)-1].Stream == t.lastStream()
}

func (t *Tree) lastStream() int32 { return int32(len(t.Streams) - 1) }

// Running returns a statement's time less its waits.
func Running(s *source.Statement) time.Duration { return max(s.Elapsed-s.Queued-s.LockWait, 0) }

// anchor makes the streams sum to the statement's execution time. Where the log lacks that time, they
// are only kept within what the waits leave.
func (t *Tree) anchor(s *source.Statement) {
	if len(t.Streams) > 0 && !t.lastStreamHasSteps() {
		left := t.Streams[t.lastStream()]
		t.Streams = t.Streams[:t.lastStream()]
		if len(t.Streams) > 0 {
			t.Streams[t.lastStream()] += left
		}
	}
	var listed time.Duration
	for _, d := range t.Streams {
		listed += d
	}
	running := Running(s)
	total := min(listed, running)
	if s.Execution > 0 {
		total = min(s.Execution, s.Elapsed)
	}
	t.Overhead = max(running-total, 0)
	if listed == total || listed == 0 {
		return
	}
	stretch := float64(total) / float64(listed)
	for i, d := range t.Streams {
		t.Streams[i] = time.Duration(float64(d) * stretch)
	}
	t.IsDoubtful = t.IsDoubtful || stretch > maxStretch || stretch < 1/maxStretch
}
