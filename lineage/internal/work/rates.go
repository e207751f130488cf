package work

import (
	"math"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/matadvisor/matadvisor/lineage/internal/steps"
)

// Rates is what this warehouse takes to pass a row through a step and to write one. lineage.Rates describes its fields.
type Rates struct {
	Read, Write Range
	Overhead    float64
	Assumed     bool
}

// A rate's bucket is its exponent and the first bits of its mantissa, from 2^-20 nanoseconds a row.
const (
	bucketBits  = 5
	bucketShift = 52 - bucketBits
	firstBucket = (1023 - 20) << bucketBits
)

// assumedWriteFactor prices a written row, in passes over it, when the log holds no copy.
const assumedWriteFactor = 10

// histogram counts rows by their rate, so that large scans outweigh the fixed costs of small ones.
type histogram [60 << bucketBits]int64

func (h *histogram) add(d time.Duration, rows int64) {
	if d > 0 && rows > 0 {
		bucket := int(math.Float64bits(float64(d)/float64(rows))>>bucketShift) - firstBucket
		h[min(max(bucket, 0), len(h)-1)] += rows
	}
}

// secondsAt returns the rate in the middle of a bucket.
func secondsAt(bucket int) float64 {
	const half = 1 << (bucketShift - 1)
	return math.Float64frombits(uint64(bucket+firstBucket)<<bucketShift|half) / float64(time.Second)
}

func (h *histogram) quartiles() (r Range, ok bool) {
	var rates, weights []float64
	for bucket, rows := range h {
		if rows > 0 {
			rates = append(rates, secondsAt(bucket))
			weights = append(weights, float64(rows))
		}
	}
	if rates == nil {
		return r, false
	}
	at := func(p float64) float64 { return stat.Quantile(p, stat.Empirical, rates, weights) }
	return Range{at(.25), at(.5), at(.75)}, true
}

type rateSamples struct {
	scans, copies, others histogram
	// writes holds every stream that inserts, whatever else it does.
	writes   histogram
	overhead time.Duration
	builds   int64
}

// add samples a statement's streams. One is plain if it keeps most of what it scans, does light work
// on the rows, and calls no dear function.
func (r *rateSamples) add(t *steps.Tree, callsDearly bool) {
	for from, to := range steps.ByStream(t.Steps) {
		first := &t.Steps[from]
		opensWithRows := first.Op == steps.Scan || first.Op == steps.Resume
		isPlain := opensWithRows && first.Out*2 >= first.In && !callsDearly
		var rows, written int64
		for i := from; i < to; i++ {
			s := &t.Steps[i]
			if s.Op == steps.Regroup || s.Op == steps.Idle {
				continue
			}
			rows += s.In
			if s.Op == steps.Insert && s.In*2 >= first.In {
				written = s.In
			}
			makesFewGroups := s.Op == steps.Aggregate && s.Out*100 < s.In
			isPlain = isPlain && (!s.Op.IsHeavy() || makesFewGroups)
		}
		took := t.Streams[first.Stream]
		r.writes.add(took, written)
		switch {
		case isPlain && written > 0:
			r.copies.add(took, written)
		case isPlain && first.Op == steps.Scan:
			r.scans.add(took, rows)
		default:
			r.others.add(took, rows)
		}
	}
}

func (r *rateSamples) addBuild(t *steps.Tree) {
	if len(t.Streams) > 0 {
		r.overhead += t.Overhead
		r.builds++
	}
}

func (r *rateSamples) rates() Rates {
	read, sawScans := r.scans.quartiles()
	copied, sawCopies := r.copies.quartiles()
	rough, sawOthers := r.others.quartiles()
	switch {
	case sawScans:
	case sawCopies:
		read = roughly(copied.Mid / (1 + assumedWriteFactor))
	case sawOthers:
		read = roughly(rough.Low)
	}
	write := roughly(read.Mid * assumedWriteFactor)
	if sawCopies {
		lessTheScan := func(rate float64) float64 { return max(rate-read.Mid, rate/2) }
		write = Range{lessTheScan(copied.Low), lessTheScan(copied.Mid), lessTheScan(copied.High)}
	}
	// Writing a row takes no longer than computing and writing it does. A few slow, small copies say otherwise.
	if whole, ok := r.writes.quartiles(); ok {
		write.High = max(min(write.High, whole.Mid), write.Mid)
	}
	return Rates{Read: read, Write: write, Overhead: r.overhead.Seconds() / float64(max(r.builds, 1)), Assumed: !sawScans || !sawCopies}
}

func roughly(mid float64) Range { return Range{mid / 3, mid, mid * 3} }
