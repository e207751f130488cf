package proof

import (
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/source"
)

// Tie is a set of stored columns that a window needs to tell its rows apart.
type Tie struct {
	Relation source.Relation
	Columns  []string
	// Compared lists the other columns that the model uses.
	Compared []string
	// Rows and Tied are what a probe counted: all rows, and those that equal another in the Columns but not in the Compared.
	Rows, Tied int64
}

func tieOf(columns []storedColumn, compared []string) Tie {
	t := Tie{Relation: columns[0].table.Relation}
	for _, column := range columns {
		t.Columns = append(t.Columns, column.name)
	}
	slices.Sort(t.Columns)
	t.Compared = slices.DeleteFunc(compared, func(name string) bool { return slices.Contains(t.Columns, name) })
	slices.Sort(t.Compared)
	t.Compared = slices.Compact(t.Compared)
	return t
}

// usedOf lists the columns of a table that bear on the model's result.
func (a *argument) usedOf(table *stored) (names []string) {
	add := func(columns ...storedColumn) {
		for _, c := range columns {
			if c.table == table {
				names = append(names, c.name)
			}
		}
	}
	for _, o := range a.outputs {
		add(o.reads...)
	}
	for _, n := range a.allNeeds {
		add(n.column)
	}
	if a.result.Open {
		for _, column := range table.Columns {
			names = append(names, strings.ToLower(column.Name))
		}
	}
	return names
}

func (a *argument) tieCount(wanted Tie) (Tie, bool) {
	at := slices.IndexFunc(a.Ties, func(count Tie) bool {
		return count.Relation == wanted.Relation && slices.Equal(count.Columns, wanted.Columns) && slices.Equal(count.Compared, wanted.Compared)
	})
	if at < 0 {
		return Tie{}, false
	}
	return a.Ties[at], a.Ties[at].Rows > 0
}

// tiePremises says of each ordered window that a run and a full refresh cannot order its rows differently.
func (a *argument) tiePremises() (premises []Premise) {
	seen := map[site]bool{}
	for _, t := range a.rows.ties {
		if !seen[t.site] {
			seen[t.site] = true
			premises = append(premises, a.hasNoTies(t).premise(t.site, "No two different rows tie in the order of the window in %s, line %d.", t.model.Node.Name, t.model.Line(t.pos)))
		}
	}
	return premises
}

func (a *argument) hasNoTies(t *tie) verdict {
	const code = "window_ties"
	if len(t.columns) == 0 {
		return refused(code, "Its keys are not plain columns of one stored table.")
	}
	table := t.columns[0].table
	wanted := tieOf(t.columns, a.usedOf(table))
	a.asked = append(a.asked, wanted)
	names := strings.Join(wanted.Columns, ", ")
	count, isCounted := a.tieCount(wanted)
	switch unique, repeats := a.uniqueness(table, wanted.Columns); {
	case isCounted && count.Tied > 0:
		return refused(code, "A probe found %s of %s with a tie on (%s).", plural.Count(count.Tied, "row"), table, names)
	case isCounted:
		return shown("A probe of %s of %s found none that tie on (%s) and differ in a column that the model uses.",
			plural.Count(count.Rows, "row"), table, names)
	case repeats:
		return refused(code, "A count found rows of %s with the same (%s).", table, names)
	case unique:
		return shown("A count or a test shows that no two rows of %s have the same (%s).", table, names)
	case t.breaker != nil && isOwnIdentifier(*t.breaker):
		return shown("The order ends with %s, which is named as the table's identifier.", t.breaker)
	}
	return refused(code, "Nothing shows that (%s) tells the rows of %s apart.", names, table)
}

// uniqueness says whether counts or tests show that some columns tell a table's rows apart, and whether they show the opposite.
func (a *argument) uniqueness(t *stored, columns []string) (unique, repeats bool) {
	for _, count := range a.KeyCounts[t.Relation] {
		unique = unique || count.Unique() && isSubset(count.Columns, columns)
		repeats = repeats || count.Distinct < count.Rows-count.Nulls && isSubset(columns, count.Columns)
	}
	if t.node == nil {
		return unique, repeats
	}
	for _, key := range t.node.Keys {
		unique = unique || key.Proven && isSubset(key.Columns, columns)
		repeats = repeats || key.Refuted && isSubset(columns, key.Columns)
	}
	return unique, repeats
}

func isSubset(some, all []string) bool {
	return !slices.ContainsFunc(some, func(name string) bool { return !containsName(all, name) })
}

func containsName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(name, other) })
}

// isOwnIdentifier reports whether a column is named as its table's key: id, or order_id in orders.
func isOwnIdentifier(c storedColumn) bool {
	prefix, isID := strings.CutSuffix(c.name, "id")
	return isID && isNeutral(prefix, c.table.Relation.Name)
}

// agrees judges whether all the versions among which a ranking picks have the same value in a column.
func (a *argument) agrees(c storedColumn, within *versions, code source.Code) verdict {
	wanted := within.tie(c)
	a.asked = append(a.asked, wanted)
	names := strings.Join(wanted.Columns, ", ")
	switch count, isCounted := a.tieCount(wanted); {
	case soundsMutable(c.name):
		return refused(code, "%s is named as a flag or a state, and a ranking picks among versions of it.", c)
	case isCounted && count.Tied > 0:
		return refused(code, "A probe found %s the same (%s) and another %s.", plural.Phrase(count.Tied, "row that has", "rows that have"), names, c.name)
	case isCounted:
		return shown("A probe of %s found the same %s in all that have the same (%s).", plural.Count(count.Rows, "row"), c.name, names)
	}
	return refused(code, "A ranking picks one of the rows with the same (%s), and they may differ in %s. Use --probe to check.", names, c.name)
}
