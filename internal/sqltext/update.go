package sqltext

import (
	"maps"
	"slices"
)

// Overwrite is what an UPDATE or a MERGE does to the rows that it matches.
type Overwrite struct {
	// Sets lists the columns that get a new value. It is nil when the text does not name them all.
	Sets []string
	// Copies says that each of them gets the value of its namesake in another table, and Keys lists the columns that the rows are matched on.
	Copies bool
	Keys   []string
	// Deletes marks WHEN MATCHED THEN DELETE, and MayDelete a MERGE that is cut before it says what it does.
	Deletes, MayDelete bool
}

// ReadOverwrite reads a logged UPDATE or MERGE. cut says that its end may be missing.
func ReadOverwrite(sql string, cut bool) Overwrite {
	ts := Lex(sql)
	if ts.Index("then", "delete") >= 0 {
		return Overwrite{Deletes: true}
	}
	set := ts.Index("set")
	if set < 0 {
		replacesRows := ts.Index("remove", "duplicates") >= 0
		return Overwrite{MayDelete: !ts.At(0).Is("update") && !replacesRows}
	}
	list, closed := ts[set+1:].assignments()
	if cut && !closed {
		return Overwrite{}
	}
	matched := slices.Concat(ts[:set], ts[set+1+len(list):]).matchedColumns()
	sets, copies := []string{}, true
	for _, assignment := range list.Split(",") {
		sets = assignment.appendAssigned(sets, matched)
		_, _, copiesNamesake := assignment.readAssignment()
		copies = copies && copiesNamesake
	}
	slices.Sort(sets)
	return Overwrite{Sets: slices.Compact(sets), Copies: copies, Keys: slices.Sorted(maps.Keys(matched))}
}

// assignments returns the list that follows SET, and whether another clause ends it.
func (ts Tokens) assignments() (list Tokens, closed bool) {
	for i := 0; i < len(ts); i++ {
		startsFrom := ts[i].Is("from") && !ts.At(i-1).Is("distinct")
		startsBranch := ts[i].Is("when") && (ts.At(i+1).Is("matched") || ts.At(i+2).Is("matched"))
		switch {
		case ts[i].Is("("):
			i = ts.Close(i)
		case startsFrom, startsBranch, ts[i].IsAny("where", ";"):
			return ts[:i], true
		}
	}
	return ts, false
}

// matchedColumns returns each column c of a condition a.c = b.c.
func (ts Tokens) matchedColumns() map[string]bool {
	matched := map[string]bool{}
	for i := 1; i < len(ts); i++ {
		if !ts[i].Is("=") {
			continue
		}
		if right, _ := ts.name(i + 1); right.Schema != "" && right.Name == ts[i-1].Text {
			matched[right.Name] = true
		}
	}
	return matched
}

func (ts Tokens) readAssignment() (target, value Name, copiesNamesake bool) {
	target, equals := ts.name(0)
	value, end := ts.name(equals + 1)
	return target, value, end == len(ts) && value.Name == target.Name
}

// appendAssigned adds the columns that one assignment changes. Copying a column on which the rows were matched changes nothing.
func (ts Tokens) appendAssigned(columns []string, matched map[string]bool) []string {
	if ts.At(0).Is("(") {
		for _, part := range ts.Inside(0).Split(",") {
			columns = append(columns, part.At(0).Text)
		}
		return columns
	}
	target, value, copiesNamesake := ts.readAssignment()
	if copiesNamesake && (value.Schema == "" || matched[target.Name]) {
		return columns
	}
	return append(columns, target.Name)
}
