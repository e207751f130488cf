package sysview

import (
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/source"
)

// Absent warns of some views that a server has refused or, with no refusal, that an export lacks.
func Absent(refusal string, views ...*View) source.Warning {
	absent := &source.AbsentViews{Refusal: refusal}
	var losses []string
	for _, v := range views {
		absent.Views = append(absent.Views, v.Name)
		if !slices.Contains(losses, v.Lost) {
			losses = append(losses, v.Lost)
		}
	}
	state, cure := "are not in the export", "Export them too."
	switch {
	case refusal != "":
		state, cure = "could not be read", "The server said: "+refusal
	case len(views) == 1:
		state, cure = "is not in the export (no file "+views[0].Name+".csv)", "Export it too."
	}
	w := source.Warnf(source.MissingInput, "%s %s, so %s. %s", plural.List(absent.Views), state, strings.Join(losses, "; "), cure)
	w.Absent = absent
	return w
}

// SaidOnce drops repeats, and makes one warning of the system views that are absent for the same reason.
func SaidOnce(warnings []source.Warning) []source.Warning {
	said := []source.Warning{}
	for _, w := range warnings {
		views := systemViewsOf(w)
		at := slices.IndexFunc(said, func(known source.Warning) bool {
			return views != nil && systemViewsOf(known) != nil && known.Absent.Refusal == w.Absent.Refusal
		})
		isRepeat := func(known source.Warning) bool { return known.Code == w.Code && known.Message == w.Message }
		switch {
		case at >= 0:
			known := systemViewsOf(said[at])
			said[at] = Absent(w.Absent.Refusal, append(known, slices.DeleteFunc(views, func(v *View) bool { return slices.Contains(known, v) })...)...)
		case !slices.ContainsFunc(said, isRepeat):
			said = append(said, w)
		}
	}
	return said
}

func systemViewsOf(w source.Warning) (views []*View) {
	if w.Absent == nil {
		return nil
	}
	for _, name := range w.Absent.Views {
		if at := slices.IndexFunc(SystemViews, func(v *View) bool { return v.Name == name }); at >= 0 {
			views = append(views, SystemViews[at])
		}
	}
	return views
}
