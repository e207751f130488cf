package render

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/figure"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/internal/shell"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// terms defines the words that a report uses in a sense of its own.
var terms = map[string]string{
	"ready":    "proven to leave every row as it is, so you can apply it unread.",
	"accepted": "that it is proven but for an input that you have declared frozen.",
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

// counted writes 1 change, or 1,250 changes.
func counted[T int | int64](n T, noun string) string { return plural.Agree(grouped(n), noun, noun+"s") }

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

func inWords(d plan.Decided) string { return strings.ReplaceAll(string(d), "_", " ") }

// keyInWords is empty without a key.
func keyInWords(k incremental.Key) string {
	if len(k.Columns) == 0 {
		return ""
	}
	columns := "(" + strings.Join(k.Columns, ", ") + ")"
	return "Its key is " + columns + ": " + cmp.Or(strings.TrimPrefix(k.Evidence, columns+": "), "it was given as proven") + "."
}

// nameIn returns the name in an id such as model.shop.orders or source.shop.raw.orders.
func nameIn(id source.NodeID) string {
	parts := strings.SplitN(string(id), ".", 3)
	return parts[len(parts)-1]
}

// patchCommand writes one action as a diff. Naming it with --model admits it if it is for review.
func patchCommand(a *plan.Action) string {
	flags := "--only " + shell.Word(a.Name)
	if !a.Readiness.IsSettled() {
		flags += " --model " + shell.Word(a.Name)
	}
	if a.IsFallback() {
		flags += " --var incremental_built_in_only=true"
	}
	return "matadvisor patch --project . " + flags
}
