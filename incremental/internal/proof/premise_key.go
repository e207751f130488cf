package proof

import (
	"fmt"
	"strings"
)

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
			v := isFixed(column)
			if within := value.versions.of(column); within != nil {
				v = v.and(a.agrees(column, within, "changing_key"))
			}
			if v.holds() {
				evidence = merge(evidence, []string{v.reason})
			}
			premise.failOn(v, at)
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
