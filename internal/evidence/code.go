package evidence

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/jinja"
	"github.com/matadvisor/matadvisor/source"
)

// Code is what the Jinja of some models, with their macros, says of the SQL that each run sends.
// Each text is the first name that was found, or empty.
type Code struct {
	// Clock writes the run's time or id, Query a query's result, and Variable a value from outside the code.
	Clock, Query, Variable string
	// Mode tells an incremental run from a full one.
	Mode string
	// RunColumns names the columns that are just the run's time or id. They do not count for Clock.
	RunColumns []string
}

var (
	clockNames = strings.Fields("run_started_at invocation_id datetime py_current_timestring thread_id random")
	queryNames = strings.Fields(`run_query statement load_result adapter.execute get_single_value get_query_results_as_dict
		get_relation load_relation load_cached_relation list_relations_without_caching get_relations_by_pattern get_relations_by_prefix
		get_column_values get_columns_in_relation get_columns_in_query get_filtered_columns_in_relation dbt_utils.star union_relations`)
	variableNames = strings.Fields("var env_var invocation_args_dict")
	modeNames     = strings.Fields("is_incremental should_full_refresh flags.FULL_REFRESH")
)

func isAmong(dotted string, names []string) bool {
	return slices.Contains(names, dotted) || slices.ContainsFunc(strings.Split(dotted, "."), func(part string) bool { return slices.Contains(names, part) })
}

// CodeOf reads the Jinja of some models. What only their hooks call is no part of it.
func CodeOf(nodes ...*source.Node) (c Code) {
	for _, n := range nodes {
		if n.Template != "" {
			c.read(n.Template, false)
		}
		ofHooks, ofModel := called(n.Macros, n.Config.HookCode...), called(n.Macros, n.Template)
		for _, m := range n.Macros {
			if slices.Contains(ofModel, m) || !slices.Contains(ofHooks, m) {
				c.read(m.Code, m.Package == "dbt_utils")
			}
		}
	}
	return c
}

// unreadCode stands for a Variable where the manifest lacks some code.
const unreadCode = "code that the manifest does not hold"

// read takes the variables of a utility package for fixed options of the project.
func (c *Code) read(code string, isUtility bool) {
	rest, columns := withoutRunItems(code)
	c.RunColumns = append(c.RunColumns, columns...)
	names, err := jinja.Names(rest)
	// Some releases of dbt Fusion write a placeholder for the code.
	if isUnread := err != nil || code == "" || code == "--placeholder--"; isUnread && !isUtility {
		c.Variable = cmp.Or(c.Variable, unreadCode)
	}
	for _, name := range names {
		first, _, _ := strings.Cut(name, ".")
		switch {
		case isAmong(name, clockNames):
			c.Clock = cmp.Or(c.Clock, name)
		case isAmong(name, queryNames):
			c.Query = cmp.Or(c.Query, name)
		case isAmong(name, modeNames):
			c.Mode = cmp.Or(c.Mode, name)
		case slices.Contains(variableNames, first) && !isUtility:
			c.Variable = cmp.Or(c.Variable, first)
		}
	}
}

// called returns those of some macros that some code calls, at any depth.
func called(macros []source.Macro, code ...string) (found []source.Macro) {
	for queue := slices.Clone(code); len(queue) > 0; queue = queue[1:] {
		names, _ := jinja.Names(queue[0]) // code that cannot be read calls nothing that we could tell
		for _, m := range macros {
			_, variant, _ := strings.Cut(m.Name, "__")
			callsIt := func(name string) bool { return jinja.LastPart(name) == m.Name || jinja.LastPart(name) == variant }
			if !slices.Contains(found, m) && slices.ContainsFunc(names, callsIt) {
				found, queue = append(found, m), append(queue, m.Code)
			}
		}
	}
	return found
}

// runItem matches the rest of an entry of a select list that is one quoted Jinja value, perhaps cast, with a name.
var runItem = regexp.MustCompile(`(?i)^\}\}'(?:\s*::\s*\w+|\s+as\s+[\w ]+(?:\(\d+\))?\s*\))?(?:\(\d+\))?\s+as\s+"?(\w+)`)

// withoutRunItems takes out of some code the run values that are selected as they are, such as
// '{{ run_started_at }}' as loaded_at. It returns their columns too.
func withoutRunItems(code string) (rest string, columns []string) {
	tags, _ := jinja.Tags(code) // the caller notes code that cannot be read
	for _, tag := range slices.Backward(tags) {
		names, _ := jinja.Names(tag.Text)
		isRunValue := len(names) > 0 && isAmong(names[0], clockNames) && !strings.Contains(tag.Text, "timedelta")
		asksWarehouse := slices.ContainsFunc(names, func(name string) bool { return isAmong(name, queryNames) })
		item := runItem.FindStringSubmatch(code[tag.End-len("}}"):])
		if isRunValue && item != nil && strings.HasSuffix(code[:tag.Start], "'") && !asksWarehouse {
			code = code[:tag.Start] + code[tag.End:]
			columns = append(columns, strings.ToLower(item[1]))
		}
	}
	return code, columns
}

// Steady judges whether dbt compiles the same SQL at every run.
func (c Code) Steady(model source.Relation) Premise {
	p := Premise{Claim: SameSQL, Relation: model}
	switch {
	case c.Clock != "":
		return p.naming(UsesClock, c.Clock)
	case c.Query != "":
		return p.naming(UsesQuery, c.Query)
	case c.Variable != "":
		return p.naming(UsesVariable, c.Variable)
	}
	return p.on(NothingVaries)
}
