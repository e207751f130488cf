package main

import "testing"

func TestTheHeapGrowsToItsRoomWithinBounds(t *testing.T) {
	const mebibyte = 1 << 20
	for live, want := range map[uint64]int{0: 400, 10: 400, 100: 150, 125: 100, 200: 60, 5000: 60} {
		if got := growthFor(live * mebibyte); got != want {
			t.Errorf("with %d MiB live, GOGC is %d and not %d", live, got, want)
		}
	}
}
