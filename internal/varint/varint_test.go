package varint

import (
	"math"
	"testing"
)

func TestNumbersComeBackInOrder(t *testing.T) {
	numbers := []int64{0, 1, 127, 128, -1, math.MaxInt64, math.MinInt64}
	r := Reader(Append(nil, numbers...))
	for _, want := range numbers {
		if got := r.Next(); got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
	if len(r) > 0 {
		t.Errorf("%d bytes are left", len(r))
	}
}
