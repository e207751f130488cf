package dbtfile

import (
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/jinja"
	"github.com/matadvisor/matadvisor/internal/sqltext"
)

// stands says what a token of a model's code stands for in its compiled SQL.
type stands int

const (
	itself stands = iota
	aRelation
	anySQL
)

// piece is a token of the code. Once it is aligned, from and to bound the tokens that it was compiled to.
type piece struct {
	sqltext.Token
	stands   stands
	from, to int
}

// alignment sets a model's code beside its compiled SQL.
type alignment struct {
	pieces   []piece
	compiled sqltext.Tokens
	length   int
}

// align reports false if the code cannot have been compiled to the SQL.
func align(code, sql string) (*alignment, bool) {
	f, err := parse(code)
	if err != nil {
		return nil, false
	}
	a := &alignment{pieces: f.pieces(), compiled: sqltext.Lex(sql), length: len(sql)}
	if strings.Contains(sql, "__dbt__cte__") { // dbt has put the ephemerals first, in the model's own WITH
		if len(a.pieces) > 0 && a.pieces[0].Is("with") {
			a.pieces = a.pieces[1:]
		}
		ephemerals := piece{stands: anySQL}
		ephemerals.Pos = -1
		a.pieces = slices.Insert(a.pieces, 0, ephemerals)
	}
	return a, a.match()
}

func (f *file) pieces() (pieces []piece) {
	tags := slices.DeleteFunc(slices.Clone(f.tags), func(t jinja.Tag) bool { return t.IsComment() || t.ConfigCall() != "" })
	for _, token := range f.tokens {
		for len(tags) > 0 && tags[0].End <= int(token.Pos) {
			tags = tags[1:]
		}
		p := piece{Token: token}
		if len(tags) > 0 {
			p.stands = standsFor(token, tags[0])
		}
		pieces = append(pieces, p)
	}
	return pieces
}

// standsFor judges a token by the first tag that does not end before it.
func standsFor(token sqltext.Token, next jinja.Tag) stands {
	isThatTag := next.Start == int(token.Pos) && next.End == int(token.End)
	switch {
	case next.Depth > 0:
		return anySQL
	case isThatTag && (next.Ref() != nil || namesThis.MatchString(next.Text)):
		return aRelation
	case next.Start < int(token.End):
		return anySQL
	}
	return itself
}

// maxAlignSteps bounds the matching, which a model of many macros and repeats could make quadratic.
const maxAlignSteps = 1 << 22

// match works as a glob does: when a piece does not fit, the last one that stands for any SQL takes one more token.
func (a *alignment) match() bool {
	next, at, stretchable := 0, 0, -1
	for range maxAlignSteps {
		switch {
		case next == len(a.pieces) && at == len(a.compiled):
			return true
		case next < len(a.pieces) && a.place(&a.pieces[next], at):
			if a.pieces[next].stands == anySQL {
				stretchable = next
			}
			at = a.pieces[next].to
			next++
		case stretchable < 0 || a.pieces[stretchable].to == len(a.compiled):
			return false
		default:
			a.pieces[stretchable].to++
			next, at = stretchable+1, a.pieces[stretchable].to
		}
	}
	return false
}

// place reports whether a piece can start at a token.
func (a *alignment) place(p *piece, at int) bool {
	token := a.compiled.At(at)
	p.from, p.to = at, at+1
	switch p.stands {
	case anySQL:
		p.to = at
		return true
	case aRelation:
		for a.compiled.At(p.to).Is(".") && a.compiled.At(p.to+1).IsName() {
			p.to += 2
		}
		return token.IsName()
	default:
		return token.Kind == p.Kind && token.Text == p.Text
	}
}

// find returns the SQL that a part of the code was compiled to. It reports false if macros hide where that starts or ends.
func (a *alignment) find(code Span) (Span, bool) {
	start, startIsClear := a.boundary(code.Start)
	end, endIsClear := a.boundary(code.End)
	found := Span{a.length, a.length}
	switch {
	case start < end:
		found = Span{int(a.compiled[start].Pos), int(a.compiled[end-1].End)}
	case start > 0:
		found = Span{int(a.compiled[start-1].End), int(a.compiled[start-1].End)}
	case len(a.compiled) > 0:
		found = Span{}
	}
	return found, startIsClear && endIsClear
}

// boundary returns the first compiled token of the code from an offset on.
func (a *alignment) boundary(offset int) (token int, isClear bool) {
	i := slices.IndexFunc(a.pieces, func(p piece) bool { return int(p.Pos) >= offset })
	if i < 0 {
		return len(a.compiled), true
	}
	liesBetweenMacros := i > 0 && a.pieces[i-1].stands == anySQL && a.pieces[i].stands == anySQL
	return a.pieces[i].from, !liesBetweenMacros
}

// SourceLine returns the line of a model's code that a place in its compiled SQL comes from, or 0 if that cannot be told.
func SourceLine(code, sql string, pos int32) int {
	a, ok := align(code, sql)
	if !ok {
		return 0
	}
	at := slices.IndexFunc(a.compiled, func(t sqltext.Token) bool { return t.End > pos })
	i := slices.IndexFunc(a.pieces, func(p piece) bool { return p.from <= at && at < p.to })
	if i < 0 || a.pieces[i].Pos < 0 {
		return 0
	}
	found := a.pieces[i]
	// In a loop or a condition the code may still hold the very word.
	for i > 0 && found.stands == anySQL && a.pieces[i-1].stands == anySQL {
		i--
	}
	for _, p := range a.pieces[i:] {
		if p.stands != anySQL {
			break
		}
		if p.Pos >= 0 && p.Text == a.compiled[at].Text {
			found = p
			break
		}
	}
	return 1 + strings.Count(code[:found.Pos], "\n")
}
