package proof

import (
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/source"
)

// fixedColumns says of each column that a condition or a grain rests on that it never changes.
func (a *argument) fixedColumns() (premises []Premise) {
	for i, n := range a.rows.needs {
		isRepeat := slices.ContainsFunc(a.rows.needs[:i], func(other need) bool {
			return other.column == n.column && other.code == n.code && other.mayRise == n.mayRise
		})
		if n.column.table.opaque || isRepeat {
			continue
		}
		v := a.isFixed(n.column, n.code)
		if n.isIdentity {
			v = a.identifiesRow(n.column)
		}
		if !v.holds() && n.mayRise && a.onlyRises(n.column) {
			premises = append(premises, Premise{Statement: fmt.Sprintf("%s never goes back.", n.column), Evidence: "It is the time of the row's last write."})
			continue
		}
		premises = append(premises, v.premise(n.site, "%s never changes for a row.", n.column))
	}
	return premises
}

func (a *argument) onlyRises(c storedColumn) bool {
	role := a.role(c)
	return role == LoaderStamp || role == LoadTime || role == UpdateTime
}

// isMeantToChange reports whether a table's columns say that its rows are updated in place.
func (a *argument) isMeantToChange(t *stored) bool {
	return len(t.Columns) == 0 || a.Names.hasRole(t.Table, LoaderStamp, UpdateTime) != ""
}

// seenChanging returns the evidence that a stored column changes, or "".
func (a *argument) seenChanging(c storedColumn) string {
	if updates := a.overwrites(c.table).Sets[c.name]; updates > 0 {
		return fmt.Sprintf("%d updates in the log set %s.", updates, c)
	}
	if soundsMutable(c.name) && a.isMeantToChange(c.table) {
		return fmt.Sprintf("%s is named as a flag or a state.", c)
	}
	return ""
}

func (a *argument) isFixed(c storedColumn, code source.Code) verdict {
	o := a.overwrites(c.table)
	switch against := a.seenChanging(c); {
	case against != "":
		return refused(code, "%s", against)
	case o.UnreadUpdates > 0:
		return refused(code, "The text of %d updates does not say whether they set %s.", o.UnreadUpdates, c)
	case o.Updates > 0:
		return shown("None of the log's %d updates of %s sets %s.", o.Updates, c.table, c.name)
	case c.table.isSeenLoaded():
		return shown("The log's %d writes to %s only add rows.", len(c.table.usage.Writes), c.table)
	}
	return refused(code, "The log holds none of the loads of %s, so it cannot show that %s never changes.", c.table, c.name)
}

func (a *argument) changes(value *valueFacts) bool {
	return value.shifts || slices.ContainsFunc(value.reads, func(c storedColumn) bool { return a.seenChanging(c) != "" })
}

// fixedKey is the premise that a changed row replaces its old self.
func (a *argument) fixedKey(isFixed func(storedColumn) verdict) []Premise {
	if len(a.Key) == 0 {
		return nil
	}
	premise := Premise{Statement: fmt.Sprintf("The key (%s) never changes for a row.", strings.Join(a.Key, ", "))}
	at := site{a.Model, nowhere}
	var evidence []string
	for i, name := range a.Key {
		value := a.key[i]
		if value.shifts || len(value.reads) >= maxFacts {
			premise.fail("changing_key", at, "%s depends on other rows.", name)
		}
		for _, column := range value.reads {
			if v := isFixed(column); v.holds() {
				evidence = merge(evidence, []string{v.reason})
			} else {
				premise.fail(v.code, at, "%s", v.reason)
			}
		}
	}
	premise.Evidence = strings.Join(evidence, " ")
	if evidence == nil {
		premise.Evidence = "It comes from no table that changes."
	}
	return []Premise{premise}
}

// identifiesRow is isFixed for a part of a key, whose name can speak where the log is silent.
func (a *argument) identifiesRow(c storedColumn) verdict {
	v := a.isFixed(c, "changing_key")
	switch {
	case c.table.opaque:
		return shown("It comes from %s.", c)
	case v.holds() || a.seenChanging(c) != "":
		return v
	case a.UserKey:
		return shown("You named it as the key.")
	case identifierName.MatchString(c.name):
		return shown("It comes from %s, which is named as an identifier.", c)
	case !a.isMeantToChange(c.table) && a.overwrites(c.table).Updates == 0:
		return shown("It comes from %s, and neither the log nor that table's columns show that its rows are updated.", c)
	}
	return v
}
