package render

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/internal/report"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// caveats says where an action's figures would surprise. They are for so many days, which the period names.
func caveats(a *plan.Action, days float64, period string) (sentences []string) {
	const leastShare, leastSeconds = 0.2, 5
	if alone := a.AloneSeconds; alone != nil && math.Abs(*alone-a.Seconds) > max(leastShare*math.Abs(a.Seconds), leastSeconds) {
		why := "The changes that come before it in the plan save the rest."
		if *alone < a.Seconds {
			why = "The saving above rests on the plan's other changes."
		}
		sentences = append(sentences, fmt.Sprintf("With no other change, it would %s %s. %s", savesOrCosts(*alone*days, "save", "cost"), period, why))
	}
	const halfACent = 0.005
	if a.CashUSD != nil && *a.CashUSD*days <= -halfACent && a.Seconds > 0 {
		sentences = append(sentences, "It saves time, and yet adds to the bill. The statements that it shortens run while the workgroup is billed anyway, "+
			"and its builds keep that awake for longer.")
	}
	return sentences
}

// runInWords says how a run of an incremental config works: its key, and then each input.
func runInWords(config *incremental.Recommendation) (sentences []string) {
	if config == nil || config.Spec == nil {
		return nil
	}
	spec := config.Spec
	key := plural.List(spec.Key)
	switch {
	case spec.Slices == nil:
		sentences = []string{fmt.Sprintf("Its key is %s. A run reads again the last %s of %s, and replaces the rows of each key that it finds.", key, plural.Count(spec.OverlapDays, "day"), spec.Filter)}
		if evidence.SameColumns(config.Columns, spec.Key) && config.Evidence != "" {
			sentences = append(sentences, "The evidence for the key "+config.Evidence+".")
		}
		return sentences
	case key == "":
		sentences = []string{"It has no key. A run takes a fingerprint of its inputs, skips the model if none has changed, and else builds it whole."}
	default:
		sentences = []string{fmt.Sprintf("Its key is %s. A run takes a fingerprint of its inputs, and builds again only the rows of each %[1]s for which that has changed.", key)}
	}
	for _, input := range spec.Slices.Inputs {
		sentences = append(sentences, inputInWords(input, spec.Slices))
	}
	if len(spec.Slices.Dates) > 0 {
		sentences = append(sentences, "Its SQL uses the date, so the first run of a day builds it whole.")
	}
	return sentences
}

func inputInWords(input source.SliceInput, config *source.Slices) string {
	name := inputName(input)
	var words string
	switch {
	case input.Unwatched:
		return name + " is not watched, as it is frozen or the result does not depend on it."
	case input.Match != "":
		words = fmt.Sprintf("%s is looked up by %s. A changed row rebuilds the rows whose %s in %s points to it.", name, input.Match, input.On, inputName(config.Inputs[input.From-1]))
	case len(input.Key) > 0:
		words = fmt.Sprintf("A changed row of %s rebuilds the rows of its %s.", name, plural.List(input.Key))
	default:
		words = fmt.Sprintf("Any change of %s rebuilds the whole model.", name)
	}
	if input.Recent != nil {
		words += fmt.Sprintf(" Only its last %s are looked at, by %s.", plural.Count(input.Recent.Days, "day"), input.Recent.Column)
	}
	if input.Told != nil {
		words += " While it is sliced too, it says what it has written, and needs no fingerprint."
	}
	return words
}

// inputName keeps a relation that the SQL names without ref() as it is.
func inputName(input source.SliceInput) string {
	for _, kind := range []string{"model.", "source.", "seed.", "snapshot."} {
		if strings.HasPrefix(input.Name, kind) {
			return nameIn(source.NodeID(input.Name))
		}
	}
	return input.Name
}

// notesOf leaves out the hazards that open premises give already. The premise on the SQL gives only the first of its own.
func notesOf(config *incremental.Recommendation) []incremental.Hazard {
	isOpenOnSQL := func(p incremental.Premise) bool { return p.Missing != nil && p.Code == source.Code(evidence.Provable) }
	if slices.ContainsFunc(config.Premises, isOpenOnSQL) {
		return config.Hazards
	}
	return report.Where(config.Hazards, func(h incremental.Hazard) bool { return h.Severity == incremental.Note })
}
