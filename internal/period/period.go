// Package period has moments and stretches of time that are cheap to compare and subtract. It imports no other package of this module.
package period

import "time"

// Instant is the time since 1970.
type Instant = time.Duration

// At converts a time.
func At(t time.Time) Instant { return Instant(t.UnixNano()) }

// Stretch is the time from one instant to another.
type Stretch struct{ Start, End Instant }

// Length is negative if the stretch ends before it starts.
func (s Stretch) Length() time.Duration { return s.End - s.Start }

// Overlap is the time that two stretches share.
func (s Stretch) Overlap(other Stretch) time.Duration {
	return max(min(s.End, other.End)-max(s.Start, other.Start), 0)
}
