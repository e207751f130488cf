package proof

import (
	"fmt"
	"strings"

	"github.com/matadvisor/matadvisor/internal/plural"
)

func (pl *planner) keyPremises() []Premise {
	if !pl.plan.Sliced {
		return pl.fixedKey(pl.identifiesRow)
	}
	isFixed := func(c storedColumn) verdict { return pl.isFixed(c, "changing_key") }
	if pl.KeyIsUnique && !pl.tracer.folds {
		isFixed = pl.identifiesRow
	}
	return append(pl.fixedKey(isFixed), pl.keyIsNeverNull())
}

// keyIsNeverNull is a premise of slices, as a NULL is in no list of keys, and dbt would delete none.
func (pl *planner) keyIsNeverNull() Premise {
	premise := Premise{Statement: "The key (" + strings.Join(pl.Key, ", ") + ") is never NULL."}
	var evidence []string
	for i, name := range pl.Key {
		v := pl.hasNoNull(name, pl.key[i])
		if !v.holds() {
			premise.fail(v.code, site{pl.Model, nowhere}, "%s", v.reason)
		}
		evidence = append(evidence, v.reason)
	}
	premise.Evidence = strings.Join(evidence, " ")
	return premise
}

func (pl *planner) hasNoNull(name string, value *valueFacts) verdict {
	// A stored column is cheaper to count than a view is.
	counted := Cursor{Relation: pl.Model.Node.Relation, Column: strings.ToLower(name)}
	stored := value.nullWith()
	if stored != nil {
		counted = pl.cursorOf(*stored)
	}
	if stored != nil && pl.isNeverNull(*stored) {
		return shown("%s comes from %s, which is NOT NULL or tested so.", name, stored)
	}
	if stored != nil {
		pl.plan.Checks = merge(pl.plan.Checks, checkOf(*stored, ""))
	}
	if containsName(pl.NotNull, name) {
		return shown("A constraint, a test or a count shows no NULL in %s.", name)
	}
	pl.plan.Cursors = merge(pl.plan.Cursors, []Cursor{counted})
	switch count, isCounted := pl.count(counted.Relation, counted.Column); {
	case isCounted && count.Nulls > 0:
		return refused("null_key", "A probe found %s in %s.", plural.Count(count.Nulls, "NULL"), counted.Column)
	case isCounted && count.Rows > 0:
		return shown("A probe of %s found no NULL in %s.", plural.Count(count.Rows, "row"), counted.Column)
	}
	return refused("null_key", "No constraint, test or probe covers %s.", name)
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
