package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// Reading a log makes a kilobyte of garbage a statement, so the heap may grow to roomyHeap before it is
// collected. That keeps a million statements within 400 MB.
const roomyHeap = 250 << 20

// Bounds on the heap's growth between two collections, in percent of its live part.
const leastGrowth, mostGrowth = 60, 400

// growthFor returns the value of GOGC that suits a live heap.
func growthFor(liveBytes uint64) int {
	toRoomy := 100*roomyHeap/max(int64(liveBytes), 1) - 100
	return int(min(max(toRoomy, leastGrowth), mostGrowth))
}

// paceCollector sets GOGC now, and again after each collection.
func paceCollector() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	debug.SetGCPercent(growthFor(live[0].Value.Uint64()))

	garbage := new(*byte) // an object without a pointer may share its memory, and outlive a collection
	runtime.AddCleanup(garbage, func(struct{}) { paceCollector() }, struct{}{})
}
