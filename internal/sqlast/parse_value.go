package sqlast

import (
	"strings"

	"github.com/matadvisor/matadvisor/internal/sqltext"
)

func (p *parser) primary() Expr {
	token := p.peek()
	switch {
	case token.Kind == sqltext.Number, p.seesFraction():
		return p.number()
	case token.Kind == sqltext.String:
		return p.literal(String)
	case token.Is("("):
		return p.parenthesized()
	case token.Kind == sqltext.Word:
		if e := p.keywordValue(); e != nil {
			return e
		}
	}
	if !p.seesName() {
		p.expected("a value")
		return &Literal{}
	}
	name := p.dottedName()
	if p.accept("(", "+", ")") {
		name.Optional = true
		name.Span = p.since(name.Pos)
	} else if p.sees("(") {
		return p.call(name)
	}
	return name
}

func (p *parser) literal(kind LiteralKind) *Literal {
	token := p.next()
	return &Literal{Span{token.Pos, token.End}, kind, token.Text}
}

// seesFraction reports whether a number such as .5 comes next.
func (p *parser) seesFraction() bool {
	return p.sees(".") && p.ahead(1).Kind == sqltext.Number && p.ahead(1).Pos == p.peek().End
}

func (p *parser) number() *Literal {
	start := p.pos()
	p.accept(".")
	if p.peek().Kind != sqltext.Number {
		p.expected("a number")
		return &Literal{}
	}
	p.next()
	span := p.since(start)
	text := p.sql[span.Pos:span.End]
	if strings.Count(text, ".") > 1 {
		p.failAt(start, "a number has two decimal points")
	}
	return &Literal{span, Number, text}
}

func (p *parser) dottedName() *Name {
	start := p.pos()
	parts := []string{p.name()}
	for p.accept(".") {
		parts = append(parts, p.label())
	}
	return &Name{Span: p.since(start), Parts: parts}
}

func (p *parser) subquery() *Subquery {
	start := p.pos()
	q := p.enclosedQuery()
	return &Subquery{p.since(start), q}
}

func (p *parser) parenthesized() Expr {
	if p.seesEnclosedQuery() {
		return p.subquery()
	}
	start := p.pos()
	values := enclosedList(p, p.expr)
	if len(values) == 1 {
		return values[0]
	}
	return &Operation{p.since(start), Row, values}
}

// keywordValue reads a value that starts with a word of the grammar, or returns nil.
func (p *parser) keywordValue() Expr {
	start := p.pos()
	word, next := p.peek().Text, p.ahead(1)
	switch {
	case word == "null":
		return p.literal(Null)
	case word == "true", word == "false":
		return p.literal(Boolean)
	case word == "case":
		return p.caseValue()
	case word == "exists" && next.Is("("):
		p.next()
		q := p.subquery()
		return &Operation{p.since(start), Exists, []Expr{q}}
	case word == "array" && next.Is("["):
		return p.array()
	case word == "interval" && next.Kind == sqltext.String:
		return p.interval()
	case word == "approximate" && next.IsAny("count", "percentile_disc"):
		p.next()
		return p.call(p.dottedName())
	case next.Is("("):
		return p.specialCall()
	case bareFunctions[word] && !next.Is("."):
		p.next()
		return &Call{Span: p.since(start), Name: word}
	case next.Kind == sqltext.String && next.Pos == p.peek().End && (word == "e" || word == "n" || word == "x" || word == "b"):
		p.next()
		return p.literal(String)
	}
	return p.typedLiteral()
}

func (p *parser) caseValue() *Case {
	start := p.pos()
	p.expect("case")
	c := &Case{}
	if !p.sees("when") {
		c.Subject = p.expr()
	}
	p.expect("when")
	for more := true; more; more = p.accept("when") {
		condition := p.expr()
		p.expect("then")
		c.Whens = append(c.Whens, When{condition, p.expr()})
	}
	c.Else = p.condition("else")
	p.expect("end")
	c.Span = p.since(start)
	return c
}

func (p *parser) array() Expr {
	start := p.pos()
	p.expect("array", "[")
	if p.accept("]") {
		return &Literal{p.since(start), Keyword, "array[]"}
	}
	values := commaList(p, p.expr)
	p.expect("]")
	return &Operation{p.since(start), Array, values}
}

func (p *parser) interval() *Cast {
	start := p.pos()
	p.expect("interval")
	text := p.literal(String)
	name := "interval" + p.intervalFields()
	return &Cast{Span: p.since(start), Operand: text, Type: name}
}

// intervalFields reads the DAY TO SECOND that may follow an interval, and returns it after a space.
func (p *parser) intervalFields() string {
	fields := p.intervalField()
	if fields != "" && p.accept("to") {
		last := p.intervalField()
		if last == "" {
			p.expected("a unit of time")
		}
		fields += " to" + last
	}
	return fields
}

func (p *parser) intervalField() string {
	if !p.peek().IsAny("year", "month", "day", "hour", "minute", "second") {
		return ""
	}
	field := p.next().Text
	p.typeWidth()
	return " " + field
}

var literalTypes = wordSet(`date time timetz timestamp timestamptz bool boolean int integer smallint bigint numeric decimal
	real float double char varchar text varbyte json`)

// typedLiteral reads a literal such as date '2026-01-01', or returns nil.
func (p *parser) typedLiteral() Expr {
	next := p.ahead(1)
	continuesType := next.Is("precision") || next.IsAny("with", "without") && p.ahead(2).Is("time")
	if !literalTypes[p.peek().Text] || next.Kind != sqltext.String && !continuesType {
		return nil
	}
	start := p.pos()
	name, width := p.typeName()
	if p.peek().Kind != sqltext.String {
		p.expected("a string")
	}
	text := p.literal(String)
	return &Cast{Span: p.since(start), Operand: text, Type: name, Width: width}
}

func (p *parser) typeName() (name, width string) {
	name = p.name()
	switch {
	case name == "interval":
		return name + p.intervalFields(), ""
	case name == "double":
		p.accept("precision")
	case p.accept("varying"):
		name += " varying"
	}
	width = p.typeWidth()
	if name == "timestamp" || name == "time" {
		if p.accept("with", "time", "zone") {
			name += "tz"
		} else {
			p.accept("without", "time", "zone")
		}
	}
	if p.accept("[", "]") {
		name += "[]"
	}
	return name, width
}

func (p *parser) typeWidth() string {
	if !p.sees("(") {
		return ""
	}
	if p.accept("(", "max", ")") {
		return "(max)"
	}
	var digits []string
	for _, number := range enclosedList(p, p.number) {
		digits = append(digits, number.Text)
	}
	return "(" + strings.Join(digits, ",") + ")"
}
