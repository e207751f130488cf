package render

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/matadvisor/matadvisor/internal/figure"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// terms defines the words that a report uses in a sense of its own.
var terms = map[string]string{
	"ready":    "proven to leave every row as it is, so you can apply it unread.",
	"accepted": "proven but for what your settings vouch for.",
	"review":   "something it depends on is not proven, so read it first.",
	"cash":     "what leaves your bill, because the warehouse would be idle.",
	"capacity": "time that is freed for other work, but that you still pay for.",
}

var lasting = figure.Lasting

func hours(h float64) string { return lasting(h * 3600) }

func grouped[T int | int64 | float64](count T) string { return figure.Grouped(count) }

func dollars(usd float64) string {
	text := "$" + grouped(math.Abs(usd))
	if math.Abs(usd) < 10 {
		text = fmt.Sprintf("$%.2f", math.Abs(usd))
	}
	if usd <= -0.005 {
		return "-" + text
	}
	return text
}

var kindsInWords = map[plan.Kind]string{
	plan.ViewToTable: "view → table", plan.ViewToIncremental: "view → incremental", plan.TableToIncremental: "table → incremental",
	plan.TableToView: "table → view", plan.BuildLessOften: "build less often", plan.Retire: "retire", plan.RepairIncremental: "repair",
	plan.SkipTest: "skip a proven test", plan.SetLayout: "add sort or dist",
}

// changeInWords takes what the model is now, which may be empty.
func changeInWords(kind plan.Kind, now source.Materialization) string {
	words := cmp.Or(kindsInWords[kind], strings.ReplaceAll(string(kind), "_", " "))
	if rest, isOfView := strings.CutPrefix(words, "view "); isOfView && now == source.AsEphemeral {
		return "ephemeral " + rest
	}
	return words
}

// decisionInWords says of a suggestion what is to be considered.
func decisionInWords(d plan.Decision) string {
	if d.Decided == plan.ToConsider {
		return "consider: " + changeInWords(d.Kind, "")
	}
	return strings.ReplaceAll(string(d.Decided), "_", " ")
}

// nameIn returns the name in an id such as model.shop.orders or source.shop.raw.orders.
func nameIn(id source.NodeID) string {
	parts := strings.SplitN(string(id), ".", 3)
	return parts[len(parts)-1]
}
