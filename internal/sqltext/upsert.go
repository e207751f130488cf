package sqltext

import "slices"

// A loader that has no MERGE replaces rows in two statements. It deletes the keys that a staging table
// holds, and then inserts all of that table. These functions recognise the two halves.

// DeletedKeys reads a DELETE of the rows whose keys another table has. It returns that table and the
// key columns, or no columns for any other statement.
func DeletedKeys(sql string) (staging Name, keys []string) {
	ts := Lex(sql)
	if !ts.At(0).Is("delete") {
		return Name{}, nil
	}
	rest := ts[ts.skip(1, "from"):]
	source := slices.IndexFunc(rest, func(t Token) bool { return t.IsAny("using", "from") })
	where := rest.Index("where")
	if source < 0 || where < 0 {
		return Name{}, nil
	}
	staging, end := rest.name(source + 1)
	if staging.Name == "" || !rest.At(rest.skipAlias(end)).endsSource() {
		return Name{}, nil
	}
	condition := rest[where+1:].trimmed()
	switch {
	case rest[source].Is("using"):
		return staging, condition.equatedColumns()
	case condition.At(0).Is("exists") && condition.Close(1) == len(condition)-1:
		inner := condition.Inside(1)
		return staging, inner[inner.Index("where")+1:].equatedColumns()
	}
	return staging, condition.memberColumns()
}

// InsertedTable reads an INSERT of all the rows of one table, or of one row for each of some keys, and returns
// that table with those keys. For any other statement the name is empty.
func InsertedTable(sql string) (staging Name, keys []string) {
	ts := Lex(sql).trimmed()
	from := ts.Index("from")
	picksRows := slices.ContainsFunc(ts, func(t Token) bool { return t.IsAny("top", "with", "limit") })
	if !ts.At(0).Is("insert") || from < 0 || picksRows {
		return Name{}, nil
	}
	if ts.At(from + 1).Is("(") {
		ranked := ts[from+1:].ranking()
		if !ranked.keeps(rankIsOne) {
			return Name{}, nil
		}
		return ranked.table, ranked.keys
	}
	staging, end := ts.name(from + 1)
	if ts.skip(ts.skipAlias(end), ")") < len(ts) {
		return Name{}, nil
	}
	return staging, nil
}

// DedupedKeys reads a DELETE of all but the first row of each key, and returns the table that it ranks, with the key's columns.
func DedupedKeys(sql string) (table Name, keys []string) {
	ts := Lex(sql).trimmed()
	in := ts.Index("in", "(", "select")
	if !ts.At(0).Is("delete") || in < 0 || ts.Close(in+1) != len(ts)-1 || ts[:in].Index("or") >= 0 || ts.At(in-1).Is("not") {
		return Name{}, nil
	}
	list := ts.Inside(in + 1)
	ranked := list[list.Index("from")+1:].ranking()
	if !ranked.keeps(rankIsMore) {
		return Name{}, nil
	}
	return ranked.table, ranked.keys
}

// ranked is a subquery that numbers the rows of a whole table within each key, with the condition that follows it.
type ranked struct {
	table     Name
	keys      []string
	rank      string
	condition Tokens
}

// ranking reads tokens that start with such a subquery. For any others the result has no keys.
func (ts Tokens) ranking() (r ranked) {
	inner := ts.Inside(0)
	over := inner.Index("row_number", "(", ")", "over", "(", "partition", "by")
	if !ts.At(0).Is("(") || over < 0 {
		return r
	}
	const toWindow, toKeys = 4, 2 // past "row_number() over", and past "partition by"
	window, end := inner.Inside(over+toWindow), inner.Close(over+toWindow)+1
	rest := inner[min(end, len(inner)):]
	table, tableEnd := rest.name(rest.Index("from") + 1)
	after := ts[min(ts.Close(0)+1, len(ts)):]
	where := after.skipAlias(0)
	if rest.skipAlias(tableEnd) < len(rest) || !after.At(where).Is("where") {
		return r
	}
	if order := window.Index("order", "by"); order >= 0 {
		window = window[:order]
	}
	return ranked{table, window[min(toKeys, len(window)):].columnList(), rest.At(rest.skip(0, "as")).Text, after[where+1:]}
}

func rankIsOne(operator Token) bool  { return operator.Is("=") }
func rankIsMore(operator Token) bool { return operator.IsAny("<>", "!=", ">") }

// keeps reports whether the condition does nothing but compare the rank with 1, in some way.
func (r ranked) keeps(isWanted func(operator Token) bool) bool {
	condition := r.condition
	for condition.At(len(condition)-1).Is(")") && condition.Index("(") < 0 {
		condition = condition[:len(condition)-1]
	}
	compared := 0
	for _, part := range condition.Split("and") {
		for part.At(0).Is("(") && part.Close(0) == len(part)-1 {
			part = part.Inside(0)
		}
		name, operator := part.name(0)
		switch {
		case len(part) == 3 && part[0].Text == "1" && part[1].Is("=") && part[2].Text == "1":
		case name.Name == r.rank && isWanted(part.At(operator)) && part.At(operator+1).Text == "1" && operator+2 == len(part):
			compared++
		default:
			return false
		}
	}
	return r.keys != nil && compared == 1
}

func (t Token) endsSource() bool { return t.Kind == 0 || t.IsAny("where", ")", ";") }

func (ts Tokens) skipAlias(i int) int {
	i = ts.skip(i, "as")
	if ts.At(i).IsName() && !ts[i].IsKeyword() {
		return i + 1
	}
	return i
}

// trimmed drops a final semicolon.
func (ts Tokens) trimmed() Tokens {
	if ts.At(len(ts) - 1).Is(";") {
		return ts[:len(ts)-1]
	}
	return ts
}

// equatedColumns reads "a.x = b.x and a.y = b.y" as x and y. Any other condition gives nil.
func (ts Tokens) equatedColumns() (columns []string) {
	for _, part := range ts.Split("and") {
		for part.At(0).Is("(") && part.Close(0) == len(part)-1 {
			part = part.Inside(0)
		}
		left, equals := part.name(0)
		right, end := part.name(equals + 1)
		if !part.At(equals).Is("=") || end != len(part) || left.Name != right.Name || left == right {
			return nil
		}
		columns = append(columns, left.Name)
	}
	return columns
}

// memberColumns reads "(x, y) in (select x, y from t)" as x and y. Any other condition gives nil.
func (ts Tokens) memberColumns() []string {
	in := ts.Index("in", "(", "select")
	if in < 0 || ts.Close(in+1) != len(ts)-1 {
		return nil
	}
	left, inner := ts[:in], ts.Inside(in+1)
	if left.At(0).Is("(") && left.Close(0) == len(left)-1 {
		left = left.Inside(0)
	}
	from := inner.Index("from")
	if from < 0 || inner.Index("where") >= 0 {
		return nil
	}
	columns := left.columnList()
	if !slices.Equal(columns, inner[inner.skip(1, "distinct"):from].columnList()) {
		return nil
	}
	return columns
}

// columnList reads a list of plain columns, or returns nil.
func (ts Tokens) columnList() (columns []string) {
	for _, item := range ts.Split(",") {
		name, end := item.name(0)
		if end != len(item) {
			return nil
		}
		columns = append(columns, name.Name)
	}
	return columns
}
