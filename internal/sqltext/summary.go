package sqltext

import "slices"

// Name is a relation as a statement writes it. Parts that it leaves out are empty.
type Name struct{ Database, Schema, Name string }

// Verb is what a statement does.
type Verb uint8

// The verbs. Indirect is a statement whose query was given elsewhere: FETCH, EXECUTE or CALL. Append is
// ALTER TABLE APPEND. ReplaceSchema drops a schema or gives another its name, which is then the Target's.
// Upkeep is ANALYZE, its samples, or VACUUM. Refresh is that of a materialized view. Share adds relations to a datashare.
const (
	Other Verb = iota
	Select
	CreateTableAs
	CreateTable
	CreateView
	CreateMaterializedView
	Insert
	Update
	Delete
	Merge
	Truncate
	Copy
	Rename
	Drop
	Append
	ReplaceSchema
	Indirect
	Upkeep
	Refresh
	AddColumn
	Share
)

// Reference is one relation in a FROM clause.
type Reference struct {
	Name
	Alias string
}

// Predicate is a column that a statement filters or joins on.
type Predicate struct {
	Qualifier, Column string
	Join              bool
}

// Summary is what one pass over a logged statement tells.
type Summary struct {
	Verb Verb
	// Target is the relation that is created, written or renamed; NewName is what a Rename calls it.
	Target    Name
	NewName   string
	Temporary bool
	// Others holds the table whose rows an Append takes, or what a Share adds. A whole schema has no Name.
	Others []Name
	// QueryPos is the offset of the query that a CREATE … AS holds.
	QueryPos    int
	LateBinding bool
	// Reads leaves out the names of common table expressions.
	Reads      []Reference
	Predicates []Predicate
	// Calls counts calls of functions that work on each row, and DearCalls those of them that IsDear names.
	Calls, DearCalls int
	// Aggregates counts GROUP BY, DISTINCT and set operations, and Windows each OVER.
	Aggregates, Windows int
	// Defines is the name that DECLARE or PREPARE gives its query, and Runs the one that FETCH or EXECUTE uses.
	Defines, Runs string
	// CallsProcedure marks a CALL.
	CallsProcedure bool
	// Broken says that the text ends inside a string, a comment or parentheses.
	Broken bool
}

type clause uint8

const (
	inOther clause = iota
	inWith
	inFrom
	inOn
	inWhere
)

// frame is the state inside one pair of parentheses.
type frame struct {
	clause   clause
	query    bool   // FROM starts a clause here, unlike in extract(x from y)
	wantName bool   // a relation may come next
	cte      string // the common table expression whose body is being read
	ctes     int    // how many names were in scope when the frame opened
}

// Summarizer reads statements one after another, reusing its memory. The zero value is ready.
type Summarizer struct {
	tokens Tokens
	stack  []frame
	ctes   []string
	sum    Summary
}

// Summarize reads one statement. The result is valid until the next call.
func (s *Summarizer) Summarize(sql string) *Summary {
	s.sum = Summary{Reads: s.sum.Reads[:0], Predicates: s.sum.Predicates[:0]}
	s.tokens = lex(s.tokens[:0], sql, false)
	if ts := s.tokens; ts.At(0).Is("unload") && ts.At(2).Kind == String {
		s.sum.Broken = ts[2].Open
		s.tokens = lex(ts[:0], unquote(ts[2]), false)
	}
	ts := s.tokens
	s.stack, s.ctes = append(s.stack[:0], frame{}), s.ctes[:0]
	for i := s.head(0); i < len(ts); i++ {
		i = s.step(i)
	}
	s.sum.Broken = s.sum.Broken || len(s.stack) > 1 || ts.At(len(ts)-1).Open
	s.sum.Aggregates, s.sum.Windows = ts.countOperators()
	s.sum.LateBinding = s.sum.Verb == CreateView && ts.Index("no", "schema", "binding") >= 0
	return &s.sum
}

// name reads the dotted name at i, and returns the index after it.
func (ts Tokens) name(i int) (Name, int) {
	var database, schema, name string
	if ts.At(i).Is("#") {
		i++
	}
	for ts.At(i).IsName() {
		database, schema, name = schema, name, ts[i].Text
		i++
		if !ts.At(i).Is(".") {
			break
		}
		i++
	}
	return Name{database, schema, name}, i
}

func (ts Tokens) lastName() string {
	for _, t := range slices.Backward(ts) {
		if t.IsName() {
			return t.Text
		}
	}
	return ""
}

func (ts Tokens) skip(i int, words ...string) int {
	for ts.At(i).IsAny(words...) {
		i++
	}
	return i
}

// head reads the verb and target at i, and returns where the rest starts.
func (s *Summarizer) head(i int) int {
	ts, sum := s.tokens, &s.sum
	if first := ts.At(i); first.Kind == Word || first.Is("(") {
		switch first.Text {
		case "select", "with", "(":
			sum.Verb = Select
			return i
		case "declare":
			sum.Verb, sum.Defines = Select, ts.At(i+1).Text
			return i
		case "prepare":
			sum.Defines = ts.At(i + 1).Text
			return i + 2
		case "fetch":
			sum.Verb, sum.Runs = Indirect, ts.lastName()
			return len(ts)
		case "execute":
			sum.Verb, sum.Runs = Indirect, ts.At(i+1).Text
			return len(ts)
		case "call":
			sum.Verb, sum.CallsProcedure = Indirect, true
			return len(ts)
		case "analyze", "analyse", "vacuum", "padb_fetch_sample":
			sum.Verb = Upkeep
			return len(ts)
		case "refresh":
			sum.Verb = Refresh
			sum.Target, _ = ts.name(ts.skip(i+1, "materialized", "view"))
			return len(ts)
		case "create":
			return s.create(i + 1)
		case "alter":
			s.alter(i + 1)
			return len(ts)
		case "drop":
			s.drop(i + 1)
			return len(ts)
		}
		if verb, ok := writeVerbs[first.Text]; ok {
			sum.Verb = verb
			sum.Target, i = ts.name(ts.skip(i+1, "into", "from", "table"))
			s.stack[0].query = verb != Copy
		}
	}
	return i
}

var writeVerbs = map[string]Verb{"insert": Insert, "update": Update, "delete": Delete, "merge": Merge, "truncate": Truncate, "copy": Copy}

func (s *Summarizer) alter(i int) {
	ts, sum := s.tokens, &s.sum
	target, next := ts.name(i + 1)
	renames := ts.At(next).Is("rename") && ts.At(next+1).Is("to")
	newName := ts.At(next + 2).Text
	switch {
	case renames && ts.At(i).Is("schema"):
		sum.Verb, sum.Target = ReplaceSchema, Name{Name: newName}
	case renames:
		sum.Verb, sum.Target, sum.NewName = Rename, target, newName
	case ts.At(next).Is("append"):
		sum.Verb, sum.Target = Append, target
		emptied, _ := ts.name(ts.skip(next+1, "from"))
		sum.Others = []Name{emptied}
	case ts.At(next).Is("add") && ts.At(next+1).Is("column"):
		sum.Verb, sum.Target = AddColumn, target
	case ts.At(i).Is("datashare") && ts.At(next).Is("add"):
		s.share(next + 1)
	}
}

// share reads what follows the ADD of ALTER DATASHARE.
func (s *Summarizer) share(i int) {
	ts, sum := s.tokens, &s.sum
	isWholeSchema := ts.At(i).Is("all") && ts.At(i+1).Is("tables")
	switch {
	case isWholeSchema:
		i += ts[i:].Index("schema")
	case !ts.At(i).Is("table"):
		return
	}
	sum.Verb = Share
	for _, item := range ts[min(i+1, len(ts)):].Split(",") {
		name, _ := item.name(0)
		if isWholeSchema {
			name = Name{Schema: name.Name}
		}
		sum.Others = append(sum.Others, name)
	}
}

func (s *Summarizer) drop(i int) {
	ts, sum := s.tokens, &s.sum
	switch {
	case ts.At(i).Is("table"):
		sum.Verb = Drop
	case ts.At(i).Is("schema"):
		sum.Verb = ReplaceSchema
	default:
		return
	}
	sum.Target, _ = ts.name(ts.skip(i+1, "if", "exists"))
}

func (s *Summarizer) create(start int) int {
	ts, sum := s.tokens, &s.sum
	i := ts.skip(start, "or", "replace", "local", "temporary", "temp", "materialized")
	switch {
	case ts.At(i).Is("table"):
		sum.Verb = CreateTable
	case ts.At(i).Is("view") && ts.At(i-1).Is("materialized"):
		sum.Verb = CreateMaterializedView
	case ts.At(i).Is("view"):
		sum.Verb = CreateView
	default:
		return len(ts)
	}
	sum.Temporary = ts.At(i-1).IsAny("temporary", "temp") || ts.At(i+1).Is("#")
	for sum.Target, i = ts.name(ts.skip(i+1, "if", "not", "exists")); i < len(ts); i++ {
		if ts[i].Is("(") {
			i = ts.Close(i)
		} else if ts[i].Is("as") {
			sum.QueryPos = int(ts[i].End)
			if sum.Verb == CreateTable {
				sum.Verb = CreateTableAs
			}
			return i + 1
		}
	}
	return len(ts)
}

// step reads token i, and returns the index of the last token that it used.
func (s *Summarizer) step(i int) int {
	ts := s.tokens
	t, f := &ts[i], &s.stack[len(s.stack)-1]
	switch {
	case t.Kind == Symbol:
		s.symbol(t.Text, f)
	case t.Kind == Word && s.keyword(i, f), !t.IsName():
	case f.wantName && f.clause == inWith:
		f.cte, f.wantName = t.Text, false
		if ts.At(i - 1).Is("recursive") {
			s.ctes = append(s.ctes, t.Text)
		}
	case f.wantName:
		f.wantName = false
		return s.relation(i) - 1
	case ts.At(i + 1).Is("("):
		if ts.isScalarCall(i) {
			s.sum.Calls++
			if IsDear(t.Text) {
				s.sum.DearCalls++
			}
		}
	case f.clause == inWhere || f.clause == inOn:
		return s.predicate(i) - 1
	}
	return i
}

func (s *Summarizer) symbol(text string, f *frame) {
	switch text {
	case "(":
		inner := frame{ctes: len(s.ctes)}
		if f.wantName || f.clause == inWhere || f.clause == inOn {
			inner.clause, inner.wantName = f.clause, f.wantName
		}
		f.wantName = false
		s.stack = append(s.stack, inner)
	case ")":
		if len(s.stack) == 1 {
			return
		}
		s.ctes, s.stack = s.ctes[:f.ctes], s.stack[:len(s.stack)-1]
		// The name comes into scope after its body: in "with t as (select * from t)" the inner t is a table.
		if outer := &s.stack[len(s.stack)-1]; outer.cte != "" && f.query {
			s.ctes, outer.cte = append(s.ctes, outer.cte), ""
		}
	case ",":
		if f.clause == inOn && f.query {
			f.clause = inFrom
		}
		f.wantName = f.clause == inFrom || f.clause == inWith
	}
}

// keyword moves between clauses, and reports whether token i was a keyword.
func (s *Summarizer) keyword(i int, f *frame) bool {
	ts := s.tokens
	if i > 0 && ts[i-1].Is(".") {
		return false
	}
	switch ts[i].Text {
	case "select":
		f.clause, f.query, f.wantName = inOther, true, false
	case "with":
		if !ts.At(i+1).IsAny("no", "time") {
			f.clause, f.wantName = inWith, true
		}
	case "recursive", "only":
	case "from":
		if f.query && (!ts.At(i-1).Is("distinct") || !ts.At(i-2).IsAny("is", "not")) {
			f.clause, f.wantName = inFrom, true
		}
	case "join":
		f.clause, f.wantName = inFrom, true
	case "using":
		if ts.At(i+1).Is("(") && !ts.At(i+2).IsAny("select", "with") {
			for j := i + 2; ts.At(j).IsName() && (j == i+2 || ts[j-1].Is(",")); j += 2 {
				s.sum.Predicates = append(s.sum.Predicates, Predicate{Column: ts[j].Text, Join: true})
			}
		} else {
			f.clause, f.wantName = inFrom, true
		}
	case "on":
		f.clause = inOn
	case "where":
		f.clause = inWhere
	case "group", "order", "having", "limit", "qualify", "union", "except", "intersect", "minus", "set", "values":
		f.clause, f.wantName = inOther, false
	default:
		return ts[i].IsKeyword()
	}
	return true
}

// relation reads a name in a FROM clause with its alias, and returns the index after them.
func (s *Summarizer) relation(i int) int {
	ts := s.tokens
	name, i := ts.name(i)
	if ts.At(i).Is("(") {
		return i // a function that returns rows
	}
	ref := Reference{Name: name, Alias: name.Name}
	if ts.At(i).Is("as") {
		i++
	}
	if alias := ts.At(i); alias.IsName() && !alias.IsKeyword() {
		ref.Alias = alias.Text
		i++
	}
	for j := len(s.ctes) - 1; j >= 0 && name.Schema == ""; j-- {
		if s.ctes[j] == name.Name {
			return i
		}
	}
	s.sum.Reads = append(s.sum.Reads, ref)
	return i
}

// predicate reads a bare column in a condition. One that is wrapped in a function can use neither
// a sort key nor a distribution key, and is passed over.
func (s *Summarizer) predicate(start int) int {
	ts := s.tokens
	column, i := ts.name(start)
	if ts.At(start - 1).Is("::") {
		return i
	}
	left := Predicate{Qualifier: column.Schema, Column: column.Name}
	switch next := ts.At(i); {
	case next.Is("=") && ts.At(i+1).IsName() && !ts[i+1].IsKeyword() && !isBareFunction(ts[i+1]):
		other, end := ts.name(i + 1)
		left.Join = !ts.At(end).Is("(") && ts.At(end).Kind != String
		if left.Join {
			s.sum.Predicates = append(s.sum.Predicates, left, Predicate{Qualifier: other.Schema, Column: other.Name, Join: true})
			return end
		}
		s.sum.Predicates = append(s.sum.Predicates, left)
	case next.IsAny("=", "<", ">", "<=", ">=", "between", "in"):
		s.sum.Predicates = append(s.sum.Predicates, left)
	}
	return i
}
