package patch

import (
	"errors"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/dbtfile"
)

// edit sets a model's config and, given a spec, adds its incremental filter. The advice rests on
// the manifest's copy of the code, so the SQL of the file must still be the same.
func edit(file, analyzed string, settings []incremental.Setting, spec *incremental.Spec) (string, error) {
	text, err := incremental.Configure(file, settings)
	if err != nil || spec == nil {
		return text, err
	}
	current, err := dbtfile.Essence(text)
	if err != nil {
		return "", err
	}
	if spec.Slices == nil && strings.Contains(current, "is_incremental(") {
		return "", errors.New("it already has an is_incremental() branch, which would start to run without having been checked")
	}
	if old, err := dbtfile.Essence(analyzed); err == nil && strings.Contains(analyzed, "{{") && old != current {
		return "", errors.New("its SQL has changed since the manifest was written, so its hazards are unknown: analyse a newer manifest")
	}
	return spec.Apply(text)
}

// repair is edit for a model that has filters already, which it takes out. A table can keep those that it hides, as they never run.
func repair(file, analyzed string, settings []incremental.Setting, spec *incremental.Spec) (string, error) {
	plain, err := incremental.WithoutFilters(file)
	if err != nil && spec == nil {
		return edit(file, analyzed, settings, nil)
	}
	if err != nil {
		return "", err
	}
	analyzed, err = incremental.WithoutFilters(analyzed)
	if err != nil {
		return "", err
	}
	return edit(plain, analyzed, settings, spec)
}
