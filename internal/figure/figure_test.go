package figure

import "testing"

func TestATimeIsInTheUnitThatAPersonWouldUse(t *testing.T) {
	for seconds, want := range map[float64]string{-0.01: "0 s", 0.42: "0.4 s", 99: "99 s", 210: "3.5 min", -600: "-10 min", 8640: "2.4 h", 1e6: "278 h"} {
		if got := Lasting(seconds); got != want {
			t.Errorf("%v: %q", seconds, got)
		}
	}
}

func TestDigitsAreGrouped(t *testing.T) {
	for count, want := range map[float64]string{-0.2: "0", 999: "999", 999.6: "1,000", -1250000: "-1,250,000"} {
		if got := Grouped(count); got != want {
			t.Errorf("%v: %q", count, got)
		}
	}
}

func TestOnceIsNotOneTimes(t *testing.T) {
	for aDay, want := range map[float64]string{0.98: "once a day", 1.5: "1.5 times a day", 4: "4 times a day", 1200.4: "1,200 times a day"} {
		if got := Often(aDay); got != want {
			t.Errorf("%v: %q", aDay, got)
		}
	}
}
