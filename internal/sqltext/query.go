package sqltext

import "slices"

// maxDepth is how deeply Parse follows nested queries. Real models stay far below it.
const maxDepth = 200

// maxLength is the most bytes that Parse reads, as it cannot be cancelled.
const maxLength = 2 << 20

// Readable reports whether there is a text, and Parse reads it. Of a longer one it gives not even tokens.
func Readable(sql string) bool { return sql != "" && len(sql) <= maxLength }

// Query is a model's SQL cut into its SELECT blocks. It is an outline, not a syntax tree:
// expressions stay tokens.
type Query struct {
	SQL    string
	Tokens Tokens
	// Output holds the blocks that give the result: several for a UNION.
	Output []*Block
	// Blocks holds every block, at any depth.
	Blocks []*Block
	// Operators holds the keywords that join or trim whole queries: UNION, EXCEPT, LIMIT and the like.
	Operators []Operator
	// Unreadable says that the text is not one complete query within the limits, so that the outline may have holes.
	Unreadable bool
}

// Operator is a keyword that applies to a query as a whole.
type Operator struct {
	Token
	// Within names the outermost common table expression that holds it.
	Within string
}

// Block is one SELECT with its clauses.
type Block struct {
	Select   Token
	Distinct bool
	Items    []Item
	From     []Source
	Where    Tokens
	// Group holds the GROUP BY clause with its keywords.
	Group Tokens
	// Own holds all of the block's tokens but those of the queries nested in it.
	Own Tokens
	// Within names the outermost common table expression that holds the block.
	Within string
	// Nested marks a block inside an expression, and Negated one under NOT IN or NOT EXISTS.
	Nested, Negated bool
	// Output marks one of the query's Output.
	Output bool
}

// Item is one entry of a select list.
type Item struct {
	Expr Tokens
	// Name is empty for a star, and for an expression with no alias.
	Name string
	Star bool
}

// Source is one entry of a FROM clause.
type Source struct {
	At Token
	// Name is empty for a subquery. Blocks holds the output of a subquery or common table expression.
	Name   Name
	Alias  string
	Blocks []*Block
	// Outer marks the far side of a LEFT or FULL join.
	Outer bool
	On    Tokens
	// Recursive marks a common table expression that reads itself.
	Recursive bool
}

type cte struct {
	blocks    []*Block
	recursive bool
}

// scope is what a nested query inherits.
type scope struct {
	// ctes holds the names of each WITH clause so far, the innermost last.
	ctes            []map[string]cte
	within          string
	depth           int
	nested, negated bool
}

// Parse outlines a query.
func Parse(sql string) *Query {
	if !Readable(sql) {
		return &Query{SQL: sql, Unreadable: true}
	}
	q := &Query{SQL: sql, Tokens: Lex(sql)}
	ts := q.Tokens
	for len(ts) > 0 && ts[len(ts)-1].Is(";") {
		ts = ts[:len(ts)-1]
	}
	depth := 0
	for _, t := range ts {
		if t.Is("(") {
			depth++
		} else if t.Is(")") {
			depth--
		}
		if depth < 0 || depth > maxDepth || t.Open || t.IsAny(";", "{") {
			q.Unreadable = true
			return q
		}
	}
	q.Output = q.query(ts, scope{})
	for _, b := range q.Output {
		b.Output = true
	}
	q.Unreadable = q.Unreadable || depth != 0 || len(q.Output) == 0
	return q
}

func (ts Tokens) isQuery() bool {
	return ts.At(ts.skip(0, "(")).IsAny("select", "with")
}

func (q *Query) query(ts Tokens, sc scope) (output []*Block) {
	if sc.depth++; sc.depth > maxDepth {
		q.Unreadable = true
		return nil
	}
	if ts.At(0).Is("with") {
		ts = q.with(ts, &sc)
	}
	start := 0
	flush := func(end int) {
		switch part := ts[min(start, end):end]; {
		case part.At(0).Is("("):
			output = append(output, q.query(part.Inside(0), sc)...)
		case part.At(0).Is("select"):
			output = append(output, q.block(part, sc))
		case len(part) > 0 && !part.At(0).Is("values"):
			q.Unreadable = true
		}
	}
	for i := 0; i < len(ts); i++ {
		switch t := ts[i]; {
		case t.Is("("):
			i = ts.Close(i)
		case ts.At(i-1).IsAny(".", "as"):
		case t.IsAny("union", "except", "intersect", "minus") && ts[ts.skip(i+1, "all", "distinct"):].isQuery():
			q.Operators = append(q.Operators, Operator{t, sc.within})
			flush(i)
			start = ts.skip(i+1, "all", "distinct")
		case t.Is("limit") && !ts.At(i+1).Is("all"), t.Is("offset") && ts.At(i+1).Kind == Number,
			t.Is("fetch") && ts.At(i+1).IsAny("first", "next"), t.Is("top") && ts.At(i+1).Kind == Number:
			q.Operators = append(q.Operators, Operator{t, sc.within})
		}
	}
	flush(len(ts))
	return output
}

// with reads a WITH clause into the scope, and returns the query that follows it.
func (q *Query) with(ts Tokens, sc *scope) Tokens {
	defined := map[string]cte{}
	sc.ctes = append(slices.Clip(sc.ctes), defined)
	for i := ts.skip(1, "recursive"); i < len(ts); i++ {
		name := ts[i].Text
		if i++; ts.At(i).Is("(") {
			i = ts.Close(i) + 1
		}
		if i = ts.skip(i, "as", "not", "materialized"); !ts.At(i).Is("(") {
			break
		}
		inner := *sc
		if inner.within == "" {
			inner.within = name
		}
		if ts.At(1).Is("recursive") {
			defined[name] = cte{recursive: true}
		}
		defined[name] = cte{blocks: q.query(ts.Inside(i), inner)}
		if i = ts.Close(i) + 1; !ts.At(i).Is(",") {
			return ts[min(i, len(ts)):]
		}
	}
	q.Unreadable = true
	return nil
}

func (q *Query) block(ts Tokens, sc scope) *Block {
	b := &Block{Select: ts[0], Within: sc.within, Nested: sc.nested, Negated: sc.negated}
	q.Blocks = append(q.Blocks, b)
	start, keyword := 1, "select"
	flush := func(end int) {
		body := ts[start:end]
		switch keyword {
		case "select":
			b.items(body)
		case "from":
			q.from(b, body, sc)
			return
		case "where":
			b.Where = body
		case "group":
			b.Group = ts[start-1 : end]
		}
		q.expression(b, ts[start-1:end], sc)
	}
	for i := 1; i < len(ts); i++ {
		switch t, before := ts[i], ts[i-1]; {
		case t.Is("("):
			i = ts.Close(i)
		case before.IsAny(".", "as"), t.Is("from") && before.Is("distinct"):
		case t.IsAny("from", "where", "having", "qualify", "limit"), t.IsAny("group", "order", "connect") && ts.At(i+1).Is("by"):
			flush(i)
			start, keyword = i+1, t.Text
		}
	}
	flush(len(ts))
	b.Own.pair()
	return b
}

// expression adds tokens to the block, and outlines the queries nested in them.
func (q *Query) expression(b *Block, ts Tokens, sc scope) {
	b.Own = slices.Grow(b.Own, min(len(ts), 4096))
	for i := 0; i < len(ts); i++ {
		b.Own = append(b.Own, ts[i])
		if ts[i].Is("(") && ts.At(i+1).IsAny("select", "with") {
			sc.nested, sc.negated = true, ts.At(i-2).Is("not") && ts.At(i-1).IsAny("in", "exists")
			q.query(ts.Inside(i), sc)
			i = ts.Close(i) - 1
		}
	}
}

func (b *Block) items(ts Tokens) {
	for {
		if ts.At(0).Is("top") && ts.At(1).Kind == Number {
			ts = ts[2:]
		} else if ts.At(0).IsAny("distinct", "all") {
			b.Distinct, ts = b.Distinct || ts[0].Is("distinct"), ts[1:]
		} else {
			break
		}
	}
	for _, expr := range ts.Split(",") {
		n := len(expr)
		item, last, before := Item{Expr: expr}, expr.At(n-1), expr.At(n-2)
		endsValue := before.IsAny(")", "]", "end", "null", "true", "false") || before.Kind == String || before.Kind == Number || before.IsName() && !isKeyword(before)
		switch column, isColumn := expr.Column(); {
		case last.Is("*"), expr.At(0).Is("*"):
			item.Star = true
		case last.IsName() && before.Is("as"):
			item.Name, item.Expr = last.Text, expr[:n-2]
		case isColumn:
			item.Name = column.Name
		case last.IsName() && !isKeyword(last) && endsValue:
			item.Name, item.Expr = last.Text, expr[:n-1]
		}
		b.Items = append(b.Items, item)
	}
}

func (ts Tokens) isJoinWord(i int) bool {
	return !ts.At(i-1).Is(".") && (ts[i].IsAny(",", "join", "inner", "cross", "full", "natural", "outer") ||
		ts[i].IsAny("left", "right") && !ts.At(i+1).Is("("))
}

func (q *Query) from(b *Block, ts Tokens, sc scope) {
	for i := 0; i < len(ts); {
		var src Source
		for ; i < len(ts) && (ts.isJoinWord(i) || ts[i].Is("lateral")); i++ {
			src.Outer = src.Outer || ts[i].IsAny("left", "right", "full")
		}
		start := i
		for ; i < len(ts) && !ts.isJoinWord(i); i++ {
			if ts[i].Is("(") {
				i = ts.Close(i)
			}
		}
		if entry := ts[start:min(i, len(ts))]; len(entry) > 0 {
			q.source(b, src, entry, sc)
		}
	}
}

func (q *Query) source(b *Block, src Source, ts Tokens, sc scope) {
	src.At = ts[0]
	name, i := ts.name(0)
	if ts[0].Is("(") {
		i = min(ts.Close(0)+1, len(ts))
		inside := ts.Inside(0)
		isJoin := inside.At(0).Is("(") && len(inside.Split("join")) > 1 || !inside.isQuery() && !inside.At(0).Is("values")
		if isJoin {
			q.from(b, inside, sc)
			q.expression(b, ts[i:], sc)
			return
		}
		src.Blocks = q.query(inside, sc)
	}
	src.Name, src.Alias = name, name.Name
	for _, defined := range slices.Backward(sc.ctes) {
		if c, ok := defined[name.Name]; ok && name == (Name{Name: name.Name}) {
			src.Blocks, src.Recursive = c.blocks, c.recursive
			break
		}
	}
	rest := ts[i:]
	if alias := rest.At(rest.skip(0, "as")); alias.IsName() && !isKeyword(alias) {
		src.Alias = alias.Text
	}
	if on := rest.Index("on"); on >= 0 {
		src.On = rest[on+1:]
	}
	b.From = append(b.From, src)
	q.expression(b, rest, sc)
}

// Column reports whether the run is one column, perhaps qualified or cast, and which: the Schema
// of the result holds the qualifier.
func (ts Tokens) Column() (Name, bool) {
	if ts.At(0).Is("cast") && ts.Close(1) == len(ts)-1 {
		if parts := ts.Inside(1).Split("as"); len(parts) == 2 {
			return parts[0].Column()
		}
	}
	if !ts.At(0).IsName() || isKeyword(ts[0]) || ts.Volatility(0) != Stable {
		return Name{}, false
	}
	name, i := ts.name(0)
	if ts.At(i).Is("::") {
		if i = ts.skip(i+2, "precision", "varying", "with", "without", "time", "zone"); ts.At(i).Is("(") {
			i = ts.Close(i) + 1
		}
	}
	return name, i == len(ts)
}

// Columns returns the columns that an expression names, less functions, types and date parts.
func (ts Tokens) Columns() (columns []Name) {
	for i := 0; i < len(ts); i++ {
		if !ts[i].IsName() || isKeyword(ts[i]) || ts.At(i-1).IsAny("::", "as") || ts.Volatility(i) != Stable ||
			ts.At(i-2).IsAny("dateadd", "datediff", "extract", "date_part") {
			continue
		}
		name, end := ts.name(i)
		if i = end - 1; !ts.At(end).Is("(") && ts.At(end).Kind != String {
			columns = append(columns, name)
		}
	}
	return columns
}

// Window is one OVER clause.
type Window struct {
	// Call holds the function's name and arguments; Spec what OVER encloses.
	Call, Spec Tokens
	Partition  []Tokens
}

// Windows returns the OVER clauses of a run.
func (ts Tokens) Windows() (windows []Window) {
	var open []int
	call := 0
	for i, t := range ts {
		switch {
		case t.Is("("):
			open = append(open, i)
		case t.Is(")") && len(open) > 0:
			if at := open[len(open)-1]; !ts.At(at-1).IsAny("group", "filter") {
				call = max(at-1, 0)
			}
			open = open[:len(open)-1]
		case t.Is("over") && ts.At(i-1).IsAny(")", "nulls") && (ts.At(i+1).Is("(") || ts.At(i+1).IsName() && !isKeyword(ts[i+1])):
			w := Window{Call: ts[call:i], Spec: ts.Inside(i + 1)}
			if w.Spec.At(0).Is("partition") && len(w.Spec) > 2 {
				list := w.Spec[2:]
				for _, end := range []string{"order", "rows"} {
					if parts := list.Split(end); len(parts) > 0 {
						list = parts[0]
					}
				}
				w.Partition = list.Split(",")
			}
			windows = append(windows, w)
		}
	}
	return windows
}

// Aggregate returns the first call of an aggregate function that is not a window.
func (ts Tokens) Aggregate() (Token, bool) {
	for i, t := range ts {
		if !ts.IsCall(i) || !isAggregate(t.Text) {
			continue
		}
		after := ts.Close(i+1) + 1
		if ts.At(after).IsAny("within", "filter") {
			after = ts.Close(ts.skip(after+1, "group")) + 1
		}
		if !ts.At(after).Is("over") {
			return t, true
		}
	}
	return Token{}, false
}

// Aggregates reports whether the block folds rows with GROUP BY or an aggregate function, and where.
func (b *Block) Aggregates() (Token, bool) {
	if len(b.Group) > 0 {
		return b.Group[0], true
	}
	return b.Own.Aggregate()
}
