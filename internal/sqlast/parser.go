package sqlast

import (
	"fmt"
	"strings"

	"github.com/matadvisor/matadvisor/internal/sqltext"
)

// MaxLength is the most bytes that Parse reads, as it cannot be cancelled.
const MaxLength = 2 << 20

// maxDepth is how deeply queries and expressions may nest. Real models stay far below it.
const maxDepth = 500

// Error says where and why a text is not a query that we know.
type Error struct {
	// Pos is the offset in the text, on that Line.
	Pos     int32
	Line    int
	Problem string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Problem) }

// ErrorAt makes an Error for an offset of sql.
func ErrorAt(sql string, pos int32, format string, args ...any) *Error {
	return &Error{Pos: pos, Line: Line(sql, pos), Problem: fmt.Sprintf(format, args...)}
}

// Line returns the line, from 1, that holds an offset of sql.
func Line(sql string, pos int32) int { return 1 + strings.Count(sql[:pos], "\n") }

// Parse reads one query, which may end in semicolons.
func Parse(sql string) (*Query, *Error) {
	if len(sql) > MaxLength {
		return nil, &Error{Line: 1, Problem: "the SQL is longer than 2 MB"}
	}
	p := &parser{sql: sql}
	p.scan()
	query := p.query()
	for p.peek().Is(";") {
		p.next()
	}
	if !p.atEnd() {
		p.expected("the end of the query")
	}
	if p.err != nil {
		return nil, p.err
	}
	return query, nil
}

// parser has one method for each production. After an error it stands at the end of the tokens, so
// that every loop stops and no method has to return the error.
type parser struct {
	sql    string
	tokens sqltext.Tokens
	at     int
	depth  int
	err    *Error
}

func (p *parser) scan() {
	tokens, closed := sqltext.LexWhole(p.sql)
	p.tokens = tokens
	if !closed {
		p.failAt(int32(len(p.sql)), "the SQL ends inside a string, a quoted name or a comment")
	}
}

func (p *parser) atEnd() bool { return p.at >= len(p.tokens) }

func (p *parser) peek() sqltext.Token { return p.tokens.At(p.at) }

func (p *parser) ahead(n int) sqltext.Token { return p.tokens.At(p.at + n) }

func (p *parser) next() sqltext.Token {
	token := p.peek()
	if !p.atEnd() {
		p.at++
	}
	return token
}

// pos is where the next token starts.
func (p *parser) pos() int32 {
	if p.atEnd() {
		return p.tokens.At(len(p.tokens) - 1).End
	}
	return p.peek().Pos
}

// since is the span from an offset to the end of the last token read.
func (p *parser) since(start int32) Span { return Span{start, p.tokens.At(p.at - 1).End} }

// sees reports whether these words or symbols come next.
func (p *parser) sees(texts ...string) bool {
	if p.at+len(texts) > len(p.tokens) {
		return false
	}
	for i, text := range texts {
		if token := &p.tokens[p.at+i]; token.Text != text || !token.Is(text) {
			return false
		}
	}
	return true
}

// accept reads these words or symbols if they all come next.
func (p *parser) accept(texts ...string) bool {
	if !p.sees(texts...) {
		return false
	}
	p.at += len(texts)
	return true
}

// acceptAny reads one of these words or symbols if it comes next.
func (p *parser) acceptAny(texts ...string) bool {
	if !p.peek().IsAny(texts...) {
		return false
	}
	p.at++
	return true
}

func (p *parser) expect(texts ...string) {
	if !p.accept(texts...) {
		p.expected(strings.ToUpper(strings.Join(texts, " ")))
	}
}

func (p *parser) expected(what string) {
	const mostShown = 40
	if p.atEnd() {
		p.failAt(p.pos(), "expected %s, but the SQL ends", what)
		return
	}
	token := p.peek()
	p.failAt(token.Pos, "expected %s, but found %.*q", what, mostShown, p.sql[token.Pos:token.End])
}

func (p *parser) failAt(pos int32, format string, args ...any) {
	if p.err == nil {
		p.err = ErrorAt(p.sql, pos, format, args...)
	}
	p.at = len(p.tokens)
}

// descend counts a level of nesting, and reports whether to go on. The caller defers ascend.
func (p *parser) descend() bool {
	p.depth++
	if p.depth > maxDepth {
		p.failAt(p.pos(), "the SQL is nested more than %d deep", maxDepth)
	}
	return p.err == nil
}

func (p *parser) ascend() { p.depth-- }

// commaList reads one or more of something.
func commaList[T any](p *parser, read func() T) []T {
	list := []T{read()}
	for p.accept(",") {
		list = append(list, read())
	}
	return list
}

// enclosedList reads one or more of something, in parentheses.
func enclosedList[T any](p *parser, read func() T) []T {
	p.expect("(")
	list := commaList(p, read)
	p.expect(")")
	return list
}

// seesName reports whether the next token can name a column or a relation.
func (p *parser) seesName() bool {
	token := p.peek()
	if token.Kind == sqltext.Quoted {
		return token.Text != "" && p.sql[token.Pos] == '"'
	}
	return token.Kind == sqltext.Word && !reserved[token.Text]
}

func (p *parser) name() string {
	if !p.seesName() {
		p.expected("a name")
	}
	return p.next().Text
}

// label reads a name in a place where even a reserved word is one: after a dot, or after AS in a select list.
func (p *parser) label() string {
	if p.peek().Kind == sqltext.Word {
		return p.next().Text
	}
	return p.name()
}

// seesBareAlias reports whether the next token is an alias without AS.
func (p *parser) seesBareAlias() bool {
	token := p.peek()
	startsClause := p.sees("start", "with") || p.sees("connect", "by") || p.sees("window") && p.ahead(1).IsName() && p.ahead(2).Is("as")
	return p.seesName() && !startsClause && !token.IsAny("pivot", "unpivot")
}

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// reserved holds the words that shape a query, and so cannot be a name unless they are quoted.
var reserved = wordSet(`all and any array as asc between both by case cast collate create cross desc distinct else end
	except false fetch for from full grant group having ilike in inner intersect into is isnull join lateral leading left
	like limit minus natural not notnull null offset on only or order outer overlaps qualify right select similar some
	table then to trailing true union using when where with`)
