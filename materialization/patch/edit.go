package patch

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/dbtfile"
	"github.com/matadvisor/matadvisor/internal/jinja"
	"github.com/matadvisor/matadvisor/source"
)

// edit sets a model's config and, given a spec, adds its incremental filter.
func edit(file string, n *source.Node, settings []incremental.Setting, spec *incremental.Spec) (string, error) {
	if spec != nil && spec.Slices == nil && strings.Contains(file, "is_incremental(") {
		return "", errors.New("it already has an is_incremental() branch, which would start to run without having been checked")
	}
	isOutranked := hidesConfig(file, n.Macros)
	text, err := file, error(nil)
	if !isOutranked {
		text, err = incremental.Configure(text, settings)
	}
	if err == nil && spec != nil {
		text, err = spec.Apply(text)
	}
	if err != nil || !isOutranked {
		return text, err
	}
	// The last call of config() wins.
	at := afterConfigs(text, n.Macros)
	block := dbtfile.Native(text, "\n"+strings.TrimSpace(incremental.ConfigBlock(settings)))
	return text[:at] + block + text[at:], nil
}

// afterConfigs returns a place that comes after every call that may set the config, and that is always rendered.
func afterConfigs(file string, macros []source.Macro) int {
	tags, _ := jinja.Tags(file) // it has been read before
	end := len(strings.TrimRight(file, "\r\n"))
	at := end
	for _, t := range tags {
		namesMacro := slices.ContainsFunc(macros, func(m source.Macro) bool { return strings.Contains(t.Text, m.Name) })
		switch {
		case t.IsComment() || !namesMacro && !callsConfig.MatchString(t.Text):
		case t.Depth > 0 || !strings.HasPrefix(t.Text, "{{"):
			at = end
		default:
			at = t.End
		}
	}
	return at
}

var callsConfig = regexp.MustCompile(`(^|[^\w.])config\s*\(|\bconfig\.set\s*\(`)

// hidesConfig reports whether config() is also called where we cannot edit it: in a macro, or in a statement such as do.
func hidesConfig(file string, macros []source.Macro) bool {
	tags, _ := jinja.Tags(file) // Configure reports code that cannot be read
	isHidden := func(t jinja.Tag) bool {
		return !t.IsComment() && t.ConfigCall() == "" && callsConfig.MatchString(t.Text)
	}
	return slices.ContainsFunc(tags, isHidden) || slices.ContainsFunc(macros, func(m source.Macro) bool { return callsConfig.MatchString(m.Code) })
}

// repair is edit for a model that has filters already, which it takes out. A table can keep those that it hides, as they never run.
func repair(file string, n *source.Node, settings []incremental.Setting, spec *incremental.Spec) (string, error) {
	plain, err := dbtfile.WithoutIncrementalRuns(file)
	switch {
	case n.Is(source.AsSliced) || err != nil && spec == nil:
		return edit(file, n, settings, spec)
	case err != nil:
		return "", err
	}
	return edit(plain, n, settings, spec)
}
