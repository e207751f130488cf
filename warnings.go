package matadvisor

import (
	"regexp"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/source"
)

// aboutAView splits a warning that sysview makes: the view, its state, what is lost, and the cure.
var aboutAView = regexp.MustCompile(`(?s)^(\w+) (is not in the export \(no file \w+\.csv\)|could not be read), so (.+?)\. (.*)$`)

// absence is the views that are missing in one way.
type absence struct {
	// place is that of its warning in the list.
	place         int
	views, losses []string
}

// saidOnce drops repeats, and makes one warning of the views that are missing in the same way.
func saidOnce(warnings []source.Warning) []source.Warning {
	said := []source.Warning{}
	absences := map[string]*absence{}
	for _, w := range warnings {
		parts := aboutAView.FindStringSubmatch(w.Message)
		if parts == nil || w.Code != source.MissingInput {
			said = appendNew(said, w)
			continue
		}
		view, state, loss, cure := parts[1], parts[2], parts[3], parts[4]
		if strings.HasPrefix(state, "is not") {
			state = "are not in the export"
		}
		a := absences[state+cure]
		if a == nil {
			a = &absence{place: len(said)}
			absences[state+cure] = a
			said = append(said, w)
		}
		a.views, a.losses = appendNew(a.views, view), appendNew(a.losses, loss)
		if len(a.views) > 1 {
			cure = strings.Replace(cure, "its query", "their queries", 1)
			said[a.place] = source.Warnf(w.Code, "%s %s, so %s. %s", listed(a.views), state, strings.Join(a.losses, "; "), cure)
		}
	}
	return said
}

func appendNew[T comparable](list []T, value T) []T {
	if slices.Contains(list, value) {
		return list
	}
	return append(list, value)
}

// listed writes a, b and c.
func listed(items []string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	last := len(items) - 1
	return strings.Join(items[:last], ", ") + " and " + items[last]
}
