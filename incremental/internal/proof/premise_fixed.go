package proof

import (
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/source"
)

// fixedColumns says of each column that a condition or a grain rests on that it never changes.
func (a *argument) fixedColumns() (premises []Premise) {
	for i, n := range a.rows.needs {
		isRepeat := slices.ContainsFunc(a.rows.needs[:i], func(other need) bool {
			return other.column == n.column && other.code == n.code && other.mayRise == n.mayRise && other.within == n.within
		})
		if n.column.table.opaque || isRepeat {
			continue
		}
		v := a.isFixed(n.column, n.code)
		if n.isIdentity {
			v = a.identifiesRow(n.column)
		}
		if n.within != nil {
			v = v.and(a.agrees(n.column, n.within, n.code))
		}
		if !v.holds() && n.mayRise && n.within == nil && a.onlyRises(n.column) {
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
	return len(t.Columns) == 0 || a.Names.HasRole(t.Table, LoaderStamp, UpdateTime) != ""
}

// seenChanging returns the evidence that a stored column changes, or "".
func (a *argument) seenChanging(c storedColumn) string {
	o := a.overwrites(c.table)
	if updates := o.Sets[c.name]; updates > o.Copies || updates > 0 && !a.outlastsCopies(c).holds() {
		return fmt.Sprintf("%s in the log set %s.", plural.Count(updates, "update"), c)
	}
	if soundsMutable(c.name) && a.isMeantToChange(c.table) && !a.Declared[c.table.Relation].AppendOnly {
		return fmt.Sprintf("%s is named as a flag or a state.", c)
	}
	return ""
}

func (a *argument) isFixed(c storedColumn, code source.Code) verdict {
	o := a.overwrites(c.table)
	switch against := a.seenChanging(c); {
	case against != "":
		return verdict{code: code, reason: against, isShown: o.Sets[c.name] > o.Copies}
	case o.UnreadUpdates > 0:
		return refused(code, "The text of %s does not say whether %s is set.", plural.Count(o.UnreadUpdates, "update"), c)
	case o.Sets[c.name] > 0:
		return a.outlastsCopies(c)
	case o.Updates > 0:
		return shown("The log's %s of %s did not set %s.", plural.Count(o.Updates, "update"), c.table, c.name)
	case a.Declared[c.table.Relation].AppendOnly:
		return shown("You declared %s append-only, and the log shows no update.", c.table)
	case c.table.isSeenLoaded():
		return shown("The log's %s to %s only added rows.", plural.Count(len(c.table.usage.Writes), "write"), c.table)
	}
	return refused(code, "The log holds none of the loads of %s, so it cannot show that %s never changes.", c.table, c.name)
}

// outlastsCopies judges a column that is only set by updates which copy whole rows. The log then says nothing of it.
func (a *argument) outlastsCopies(c storedColumn) verdict {
	const lead = "The log's updates copy whole rows, and so do not say whether %s changes. "
	owner, isID := strings.CutSuffix(c.name, "_id")
	switch {
	case birthName.MatchString(c.name):
		return shown(lead+"It is named as the time at which the row came about.", c)
	case isID && strings.Contains(c.table.Relation.Name, owner+"_") && !soundsMutable(c.name):
		return shown(lead+"Its name suggests the parent of the table's rows, as an order is of its lines.", c)
	case a.UserKey && slices.ContainsFunc(a.key, func(key *valueFacts) bool { return slices.Contains(key.reads, c) }):
		return shown(lead+"You named it as the key.", c)
	case a.IsRehearsed && isID && lastingOwner.MatchString(owner):
		return shown(lead+"Its name suggests an owner that a row keeps, and a rehearsal matched. That is little evidence.", c)
	}
	return refused("changing_key", lead, c)
}

func (a *argument) changes(value *valueFacts) bool {
	return value.shifts || value.versions != nil || slices.ContainsFunc(value.reads, func(c storedColumn) bool { return a.seenChanging(c) != "" })
}
