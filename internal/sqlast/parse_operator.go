package sqlast

import "github.com/matadvisor/matadvisor/internal/sqltext"

// The productions of this file go from the loosest operator to the tightest.

func (p *parser) expr() Expr {
	defer p.ascend()
	if !p.descend() {
		return &Literal{}
	}
	// Most expressions are one name or literal in a list, and need not go through every level.
	if p.ahead(1).IsAny(",", ")") {
		return p.primary()
	}
	return p.chain(Or, p.conjunction)
}

func (p *parser) conjunction() Expr { return p.chain(And, p.negation) }

// chain reads a run of AND or of OR as one operation.
func (p *parser) chain(operator Operator, operand func() Expr) Expr {
	first := operand()
	if !p.sees(string(operator)) {
		return first
	}
	operands := []Expr{first}
	for p.accept(string(operator)) {
		operands = append(operands, operand())
	}
	return p.operation(operator, operands...)
}

// operation makes one that starts with its first operand, and ends with the last token read.
func (p *parser) operation(operator Operator, operands ...Expr) *Operation {
	return &Operation{p.since(operands[0].Place().Pos), operator, operands}
}

// prefixed reads the operand of a prefix operator that started at an offset.
func (p *parser) prefixed(start int32, operator Operator, operand func() Expr) Expr {
	defer p.ascend()
	if !p.descend() {
		return &Literal{}
	}
	value := operand()
	return &Operation{p.since(start), operator, []Expr{value}}
}

func (p *parser) negation() Expr {
	start := p.pos()
	if p.accept("not") {
		return p.prefixed(start, Not, p.negation)
	}
	return p.comparison()
}

func (p *parser) comparison() Expr {
	e := p.predicate()
	for {
		switch {
		case p.accept("is"):
			e = p.test(e)
		case p.accept("isnull"):
			e = p.operation(IsNull, e)
		case p.accept("notnull"):
			e = p.operation(Not, p.operation(IsNull, e))
		default:
			operator, length := p.symbol()
			if precedences[operator] != comparing {
				return e
			}
			p.at += length
			e = p.operation(operator, e, p.quantified(p.predicate))
		}
	}
}

// test reads what follows IS.
func (p *parser) test(subject Expr) Expr {
	negated := p.accept("not")
	var e Expr
	switch {
	case p.acceptAny("null", "unknown"):
		e = p.operation(IsNull, subject)
	case p.accept("true"):
		e = p.operation(IsTrue, subject)
	case p.accept("false"):
		e = p.operation(IsFalse, subject)
	default:
		p.expect("distinct", "from")
		e = p.operation(IsDistinct, subject, p.predicate())
	}
	return p.negateIf(negated, e)
}

func (p *parser) negateIf(negated bool, e Expr) Expr {
	if negated {
		return p.operation(Not, e)
	}
	return e
}

// quantified reads the right side of a comparison, which may be ANY or ALL of a list.
func (p *parser) quantified(operand func() Expr) Expr {
	start := p.pos()
	quantifier := Any
	switch {
	case p.acceptAny("any", "some"):
	case p.accept("all"):
		quantifier = All
	default:
		return operand()
	}
	members := p.members()
	return &Operation{p.since(start), quantifier, members}
}

// members reads a subquery or a list of values, in parentheses.
func (p *parser) members() []Expr {
	if p.seesEnclosedQuery() {
		return []Expr{p.subquery()}
	}
	return enclosedList(p, p.expr)
}

func (p *parser) predicate() Expr {
	subject := p.arithmetic()
	negated := p.sees("not") && p.ahead(1).IsAny("between", "in", "like", "ilike", "similar")
	if negated {
		p.next()
	}
	word := p.peek().Text
	var operands []Expr
	switch {
	case p.accept("between"):
		p.accept("symmetric")
		low := p.arithmetic()
		p.expect("and")
		operands = []Expr{subject, low, p.arithmetic()}
	case p.accept("in"):
		operands = append([]Expr{subject}, p.members()...)
	case p.acceptAny("like", "ilike", "overlaps"), p.accept("similar", "to"):
		operands = []Expr{subject, p.quantified(p.arithmetic)}
		if p.accept("escape") {
			operands = append(operands, p.primary())
		}
	default:
		if negated {
			p.expected("SIMILAR TO")
		}
		return subject
	}
	return p.negateIf(negated, p.operation(Operator(word), operands...))
}

type precedence uint8

const (
	notBinary precedence = iota
	comparing
	matching
	adding
	multiplying
	raising
)

var precedences = map[Operator]precedence{
	"=": comparing, "<>": comparing, "<": comparing, ">": comparing, "<=": comparing, ">=": comparing,
	"||": matching, "~": matching, "~*": matching, "!~": matching, "!~*": matching,
	"~~": matching, "~~*": matching, "!~~": matching, "!~~*": matching,
	"&": matching, "|": matching, "#": matching, "<<": matching, ">>": matching,
	"->": matching, "->>": matching, "#>": matching, "#>>": matching, "@>": matching, "<@": matching, "&&": matching,
	"+": adding, "-": adding,
	"*": multiplying, "/": multiplying, "%": multiplying,
	"^": raising,
}

// symbol returns the longest binary operator that comes next, and how many tokens spell it.
func (p *parser) symbol() (operator Operator, length int) {
	const longest = 4
	first := p.peek()
	if first.Is("!=") {
		return NotEqual, 1
	}
	end := first.Pos
	for i := range longest {
		token := p.ahead(i)
		if token.Kind != sqltext.Symbol || token.Pos != end || token.IsAny(",", ")") {
			break
		}
		end = token.End
		if spelled := Operator(p.sql[first.Pos:end]); precedences[spelled] != notBinary {
			operator, length = spelled, i+1
		}
	}
	return operator, length
}

func (p *parser) arithmetic() Expr { return p.binary(matching) }

func (p *parser) binary(loosest precedence) Expr {
	e := p.unary()
	for {
		operator, length := p.symbol()
		level := precedences[operator]
		if level < loosest {
			return e
		}
		p.at += length
		e = p.operation(operator, e, p.binary(level+1))
	}
}

func (p *parser) unary() Expr {
	start := p.pos()
	word := p.peek().Text
	switch {
	case p.acceptAny("-", "+", "~", "@"):
		return p.prefixed(start, Operator(word), p.unary)
	case p.accept("|", "/"), p.accept("||", "/"):
		return p.prefixed(start, Operator(word+"/"), p.unary)
	case p.seesPrior():
		p.next()
		return p.prefixed(start, Prior, p.unary)
	}
	return p.postfix()
}

// seesPrior tells the operator of CONNECT BY from a column that is named prior.
func (p *parser) seesPrior() bool {
	next := p.ahead(1)
	return p.sees("prior") && next.IsName() && !next.IsAny("as", "from", "and", "or", "is")
}

func (p *parser) postfix() Expr { return p.suffixes(p.primary()) }

func (p *parser) suffixes(e Expr) Expr {
	for {
		switch {
		case p.accept("::"):
			name, width := p.typeName()
			e = &Cast{Span: p.since(e.Place().Pos), Operand: e, Type: name, Width: width}
		case p.accept("["):
			index := p.expr()
			p.expect("]")
			e = p.operation(Index, e, index)
		case p.accept("."):
			start := p.pos()
			field := p.label()
			e = p.operation(Field, e, &Literal{p.since(start), Keyword, field})
		case p.accept("at", "time", "zone"):
			e = p.operation(AtTimeZone, e, p.primary())
		case p.accept("collate"):
			p.label()
			e = p.operation("collate", e)
		default:
			return e
		}
	}
}
