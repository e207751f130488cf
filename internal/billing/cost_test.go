package billing

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/source"
)

func TestAllocate(t *testing.T) {
	at := func(seconds int) time.Time { return time.Date(2026, 1, 1, 0, 0, seconds, 0, time.UTC) }
	timeline := slices.Values([]lineage.Span{{Start: at(0), End: at(120), Model: "a", User: "x"}, {Start: at(60), End: at(120), User: "y"}, {Start: at(300), End: at(330), Model: "b", User: "x"}})
	periods := []source.BillingPeriod{{Start: at(0), End: at(60), Used: 60}, {Start: at(60), End: at(120), Used: 60, Charged: 200}, {Start: at(180), End: at(240), Used: 10}, {Start: at(300), End: at(360), Used: 30, Charged: 120}}
	for price, want := range map[cost.Price]string{
		{RPU: 3600}:     "&{320 240 60 20 [{a 180 120 30} {b 60 30 0}] [{x 240} {y 60}] [{ 300}] 0}",
		{Cluster: 3600}: "&{400 120 30 250 [{a 90 120 0} {b 30 30 0}] [{x 120} {y 30}] [{ 150}] 0}",
		{}:              "<nil>",
	} {
		covered := []source.Window{{From: at(0), To: at(400)}}
		r := Allocate(timeline, periods, covered, GaugeOf(timeline, periods, covered), price)
		if r != nil && (!r.Period.From.Equal(at(0)) || r.Period.To.Before(at(360))) {
			t.Errorf("%+v: the period is %v", price, r.Period)
		}
		if got := strings.Replace(fmt.Sprintf("%.6v", r), "{2026-0 2026-0} ", "", 1); got != want {
			t.Errorf("%+v: %s", price, got)
		}
	}
}
