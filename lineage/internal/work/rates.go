package work

import (
	"math"
	"time"

	tree "github.com/matadvisor/matadvisor/lineage/internal/steps"
	"gonum.org/v1/gonum/stat"
)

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

func (h *histogram) quartiles() (r Range, ok bool) {
	var rates, weights []float64
	for bucket, rows := range h {
		if rows > 0 {
			rates, weights = append(rates, math.Float64frombits(uint64(bucket+firstBucket)<<bucketShift|1<<(bucketShift-1))/1e9), append(weights, float64(rows))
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
	overhead              time.Duration
	builds                int64
}

// add samples the segments that keep most of what they scan, and then either write it or do light work on a stored table's rows.
func (r *rateSamples) add(t *tree.Tree) {
	for from, to := range tree.BySegment(t.Steps) {
		first := &t.Steps[from]
		plain := (first.Op == tree.OpScan || first.Op == tree.OpResume) && first.Out*2 >= first.In
		var rows, written int64
		for _, s := range t.Steps[from:to] {
			rows += s.In
			if s.Op == tree.OpInsert && s.In*2 >= first.In {
				written = s.In
			}
			plain = plain && (!s.Op.Heavy() || s.Op == tree.OpAggregate && s.Out*100 < s.In)
		}
		switch d := t.Segments[first.Segment]; {
		case plain && written > 0:
			r.copies.add(d, written)
		case plain && first.Op == tree.OpScan:
			r.scans.add(d, rows)
		default:
			r.others.add(d, rows)
		}
	}
}

func (r *rateSamples) addBuild(t *tree.Tree, elapsed time.Duration) {
	if len(t.Segments) == 0 {
		return
	}
	for _, d := range t.Segments {
		elapsed -= d
	}
	r.overhead, r.builds = r.overhead+elapsed, r.builds+1
}

func (r *rateSamples) rates() Rates {
	read, sawScans := r.scans.quartiles()
	copied, sawCopies := r.copies.quartiles()
	wide := func(mid float64) Range { return Range{mid / 3, mid, mid * 3} }
	if rough, ok := r.others.quartiles(); !sawScans && sawCopies {
		read = wide(copied.Mid / (1 + assumedWriteFactor))
	} else if !sawScans && ok {
		read = wide(rough.Low)
	}
	write := wide(read.Mid * assumedWriteFactor)
	if sawCopies {
		less := func(rate float64) float64 { return max(rate-read.Mid, rate/2) }
		write = Range{less(copied.Low), less(copied.Mid), less(copied.High)}
	}
	return Rates{Read: read, Write: write, Overhead: r.overhead.Seconds() / float64(max(r.builds, 1)), Assumed: !sawScans || !sawCopies}
}
