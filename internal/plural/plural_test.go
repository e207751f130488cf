package plural_test

import (
	"fmt"

	"github.com/matadvisor/matadvisor/internal/plural"
)

func ExampleCount() {
	fmt.Println(plural.Count(0, "day"))
	fmt.Println(plural.Count(1, "day"))
	fmt.Println(plural.Count(int64(12_000_000_001), "row"))
	fmt.Println(plural.Count(0.7, "hour"))
	fmt.Println(plural.Count(1.6, "hour"))
	// Output:
	// 0 days
	// 1 day
	// 12,000,000,001 rows
	// 1 hour
	// 2 hours
}

func ExamplePhrase() {
	fmt.Println(plural.Phrase(1, "query has", "queries have"))
	fmt.Println(plural.Phrase(11, "query has", "queries have"))
	// Output:
	// 1 query has
	// 11 queries have
}

func ExampleMeasure() {
	fmt.Println(plural.Measure(1, "hour"))
	fmt.Println(plural.Measure(0.75, "hour"))
	// Output:
	// 1 hour
	// 0.75 hours
}
