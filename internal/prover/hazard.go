package prover

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/shell"
	"github.com/matadvisor/matadvisor/source"
)

func rank(s incremental.Severity) int {
	return slices.Index([]incremental.Severity{incremental.Block, incremental.NeedsReview, incremental.Note}, s)
}

var kinds = incremental.HazardKinds()

func kindOf(code source.Code) int {
	for i := range kinds {
		if kinds[i].Code == code {
			return i
		}
	}
	return -1
}

// newHazard takes a line of 0 for the model as a whole, and a sentence of detail or none.
func newHazard(code source.Code, n *source.Node, line int, detail string) incremental.Hazard {
	h, place := kinds[kindOf(code)], cmp.Or(n.Name, "the model")
	h.Model, h.Remedy = n.ID, strings.Replace(h.Remedy, "MODEL", shell.Word(n.Selector()), 1)
	if line > 0 {
		h.Line = &line
		place = fmt.Sprintf("%s, line %d", place, line)
	}
	h.Message = strings.TrimSpace(fmt.Sprintf("In %s, %s. %s", place, h.Message, detail))
	return h
}

// accept makes a note of a hazard that the user lives with. One that blocks cannot be accepted.
func accept(h *incremental.Hazard, reasons map[source.Code]string) {
	if reason := reasons[h.Code]; reason != "" && h.Severity == incremental.NeedsReview {
		h.Severity, h.Accepted = incremental.Note, reason
	}
}

// maxPerKind is how many hazards of one kind a row lists.
const maxPerKind = 3

// ranked puts the gravest hazards first, and drops repeats.
func ranked(hazards []incremental.Hazard) []incremental.Hazard {
	kept := withoutRepeats(hazards)
	slices.SortStableFunc(kept, func(a, b incremental.Hazard) int { return cmp.Compare(rank(a.Severity), rank(b.Severity)) })
	return kept
}

func withoutRepeats(hazards []incremental.Hazard) []incremental.Hazard {
	kept, counts := []incremental.Hazard{}, map[source.Code]int{}
	for _, h := range hazards {
		isRepeat := slices.ContainsFunc(kept, func(other incremental.Hazard) bool { return other.Message == h.Message })
		if !isRepeat && counts[h.Code] < maxPerKind {
			counts[h.Code]++
			kept = append(kept, h)
		}
	}
	return kept
}

func worst(hazards []incremental.Hazard) incremental.Severity {
	severity := incremental.Note
	for _, h := range hazards {
		if rank(h.Severity) < rank(severity) {
			severity = h.Severity
		}
	}
	return severity
}
