package dbt

import (
	"cmp"
	"slices"
	"strings"

	json "github.com/go-json-experiment/json/v1"

	"github.com/matadvisor/matadvisor/internal/jinja"
	"github.com/matadvisor/matadvisor/source"
)

// macro is an entry of the manifest's macros.
type macro struct {
	Code      string                    `json:"macro_sql"`
	DependsOn struct{ Macros []string } `json:"depends_on"`

	// calls holds the ids of the macros that it calls, once they have been asked for.
	calls []string
}

// macros holds those of the project and its packages. dbt's own are known by their names alone.
type macros struct {
	byID map[string]*macro
	// byName lists the ids that a call can reach, the adapters' variants among them.
	byName map[string][]string
}

func newMacros() *macros { return &macros{map[string]*macro{}, map[string][]string{}} }

// splitMacroID reads macro.package.name.
func splitMacroID(id string) (pkg, name string) {
	pkg, name, _ = strings.Cut(strings.TrimPrefix(id, "macro."), ".")
	return pkg, name
}

func isBuiltIn(id string) bool {
	pkg, _ := splitMacroID(id)
	return pkg == "dbt" || pkg == "dbt_redshift" || pkg == "dbt_postgres"
}

func (ms *macros) read(dec *json.Decoder) error {
	return members(dec, func(id string) error {
		if isBuiltIn(id) {
			return dec.Decode(&ignored{})
		}
		_, name := splitMacroID(id)
		for _, adapter := range []string{"default__", "postgres__", "redshift__"} {
			name = strings.TrimPrefix(name, adapter)
		}
		ms.byName[name] = append(ms.byName[name], id)
		ms.byID[id] = &macro{}
		return lenient(dec.Decode(ms.byID[id]))
	})
}

// calledBy returns the macros that some code calls itself. dbt's own list can miss a call that it does
// not reach while parsing, so the names in the code count too.
func (ms *macros) calledBy(code string, listed []string) []string {
	ids := append([]string{}, listed...)
	if len(ms.byName) > 0 {
		names, _ := jinja.Names(code) // the proof reports code that cannot be read
		for _, name := range names {
			ids = append(ids, ms.named(name)...)
		}
	}
	return slices.DeleteFunc(ids, isBuiltIn)
}

// named returns the macros that a dotted name can call. Without a package, it can call any of that name.
func (ms *macros) named(dotted string) []string {
	ids := ms.byName[jinja.LastPart(dotted)]
	qualifier, _, qualified := strings.Cut(dotted, ".")
	isInPackage := func(id string) bool {
		pkg, _ := splitMacroID(id)
		return pkg == qualifier
	}
	if qualified && qualifier != "dbt" && !slices.ContainsFunc(ids, isInPackage) {
		return nil // a method, such as list.append
	}
	return ids
}

// usedBy returns the macros that a model calls, at any depth, in order of package and name.
func (ms *macros) usedBy(code string, listed []string) (used []source.Macro) {
	seen := map[string]bool{}
	for queue := ms.calledBy(code, listed); len(queue) > 0; queue = queue[1:] {
		id := queue[0]
		if seen[id] {
			continue
		}
		seen[id] = true
		m := cmp.Or(ms.byID[id], &macro{})
		if m.calls == nil {
			m.calls = ms.calledBy(m.Code, m.DependsOn.Macros)
		}
		queue = append(queue, m.calls...)
		pkg, name := splitMacroID(id)
		used = append(used, source.Macro{Package: pkg, Name: name, Code: m.Code})
	}
	slices.SortFunc(used, func(a, b source.Macro) int {
		return cmp.Or(cmp.Compare(a.Package, b.Package), cmp.Compare(a.Name, b.Name))
	})
	return used
}
