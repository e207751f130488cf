package dbtfile

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/jinja"
	"github.com/matadvisor/matadvisor/internal/sqltext"
)

// Filter is a condition on one input of a model.
type Filter struct {
	// Ref is the tag that names the input. The code names it Uses times, and Use counts those before this one.
	// Uses is 0 for an input that can take no filter.
	Ref       string
	Use, Uses int
	// Offset and Name are where and how the compiled SQL names it.
	Offset int
	Name   string
	// Alias is the name that a subquery must take, or empty if the SQL gives it one.
	Alias     string
	Condition string
}

// Frame is the lines that go around each condition, and the comment that goes before the first.
type Frame struct{ Before, After, Comment string }

// OnIncrementalRuns frames a condition so that dbt leaves it out of a full refresh.
func OnIncrementalRuns(comment string) Frame {
	return Frame{"{% if is_incremental() %}\n", "\n{% endif %}", comment}
}

// Refs returns the tags by which a model's code names a ref or a source in a FROM clause, whenever it is compiled.
func Refs(code string) (refs []jinja.Tag) {
	if f, err := parse(code); err == nil {
		return f.refs()
	}
	return nil
}

func (f *file) refs() (refs []jinja.Tag) {
	for _, tag := range f.tags {
		at := f.tokenAt(tag.Start)
		isWholeToken := at >= 0 && int(f.tokens[at].End) == tag.End
		isSource := isWholeToken && f.tokens.At(at-1).IsAny("from", "join", ",", "(") && !f.tokens.At(at+1).Is(".")
		if isSource && tag.Depth == 0 && tag.Ref() != nil {
			refs = append(refs, tag)
		}
	}
	return refs
}

// tokenAt returns the place of the token that starts at an offset, or -1.
func (f *file) tokenAt(offset int) int {
	at, found := slices.BinarySearchFunc(f.tokens, offset, func(t sqltext.Token, offset int) int { return cmp.Compare(int(t.Pos), offset) })
	if !found {
		return -1
	}
	return at
}

// FilterCode adds filters to a model's code, at the tags that name their inputs.
func FilterCode(code string, filters []Filter, frame Frame) (string, error) {
	f, err := parse(code)
	if err != nil {
		return "", err
	}
	var places []place
	for _, filter := range filters {
		wanted := jinja.Tag{Text: filter.Ref}.Ref()
		uses := slices.DeleteFunc(f.refs(), func(tag jinja.Tag) bool { return !slices.Equal(tag.Ref(), wanted) })
		if len(uses) != filter.Uses || filter.Use >= len(uses) {
			return "", fmt.Errorf("it does not name %s plainly, outside macros, loops and conditions", filter.Ref)
		}
		places = append(places, place{filter, f.tokenAt(uses[filter.Use].Start)})
	}
	return f.filter(places, frame), nil
}

// FilterSQL adds filters to the compiled SQL that they were made for.
func FilterSQL(sql string, filters []Filter, frame Frame) (string, error) {
	blanked := []byte(sql)
	for _, filter := range filters {
		if filter.Uses == 0 || filter.Offset > len(sql) || !strings.HasPrefix(sql[filter.Offset:], filter.Name) {
			return "", fmt.Errorf("the SQL does not name %s where the config expects it", filter.Name)
		}
		copy(blanked[filter.Offset:], oneToken(filter.Name))
	}
	f := &file{text: sql, tokens: sqltext.Lex(string(blanked))}
	var places []place
	for _, filter := range filters {
		places = append(places, place{filter, f.tokenAt(filter.Offset)})
	}
	return f.filter(places, frame), nil
}

// oneToken writes a single name that is as long as a dotted one. Quotes at its ends stay, as they may be all that parts it from the next word.
func oneToken(name string) string {
	if strings.Contains(name, `"`) {
		return `"` + strings.Repeat("x", len(name)-len(`""`)) + `"`
	}
	return strings.Repeat("x", len(name))
}

// place is a filter with the token that names its input.
type place struct {
	Filter
	token int
}

type insertion struct {
	at   int
	text string
}

func (f *file) filter(places []place, frame Frame) string {
	slices.SortFunc(places, func(a, b place) int { return cmp.Compare(a.token, b.token) })
	var insertions []insertion
	for _, p := range places {
		insertions = append(insertions, f.insertions(p, frame)...)
		frame.Comment = ""
	}
	slices.SortStableFunc(insertions, func(a, b insertion) int { return cmp.Compare(a.at, b.at) })
	text := f.text
	for _, added := range slices.Backward(insertions) {
		text = text[:added.at] + f.inOwnStyle(added.text) + text[added.at:]
	}
	return text
}

// insertions adds to the WHERE clause of a SELECT that reads the input alone. Any other gets a subquery.
func (f *file) insertions(p place, frame Frame) []insertion {
	name := f.tokens[p.token]
	indent := f.indentAt(int(name.Pos))
	clause := func(keyword string) string {
		return "\n" + frame.Before + frame.Comment + keyword + " " + p.Condition + frame.After
	}
	if keyword, last := f.endOfWhere(p); keyword != "" {
		at, endsLine := f.endOfLine(last)
		text := clause(keyword)
		if !endsLine {
			text += "\n"
		}
		return []insertion{{at, Indent(text, indent)}}
	}
	closing := "\n)"
	if p.Alias != "" {
		closing += " as " + p.Alias
	}
	return []insertion{
		{int(name.Pos), Indent("(\n    select * from ", indent)},
		{int(name.End), Indent(Indent(clause("where"), "    ")+closing, indent)},
	}
}

// endOfWhere returns the token after which a condition can be added, and the word that must lead it, or "".
func (f *file) endOfWhere(p place) (keyword string, last int) {
	ts, next := f.tokens, p.token+1
	if p.Alias == "" {
		if ts.At(next).Is("as") {
			next++
		}
		next++
	}
	switch {
	case !ts.At(p.token-1).Is("from") || next > len(ts) || f.holdsJinja(p.token+1, next):
		return "", 0
	case endsWhere(ts.At(next)):
		return "where", next - 1
	case !ts[next].Is("where"):
		return "", 0
	}
	end := next
	for ; !endsWhere(ts.At(end)); end++ {
		if ts[end].Is("or") {
			return "", 0
		}
		end = ts.Close(end)
	}
	if end > len(ts) || f.holdsJinja(next, end) {
		return "", 0
	}
	return "and", end - 1
}

func endsWhere(t sqltext.Token) bool {
	return t.Kind == 0 || t.IsAny(")", ";", "group", "having", "qualify", "window", "order", "union", "except", "intersect", "minus")
}

// holdsJinja reports whether a tag outside a string is among some tokens. It could write any SQL.
func (f *file) holdsJinja(from, to int) bool {
	return slices.ContainsFunc(f.tokens[from:to], func(t sqltext.Token) bool {
		return t.Kind != sqltext.String && strings.Contains(f.text[t.Pos:t.End], "{")
	})
}

// endOfLine returns where a token's line ends, if nothing but a comment follows it there, and else where the token does.
func (f *file) endOfLine(token int) (at int, endsLine bool) {
	end := int(f.tokens[token].End)
	rest, _, _ := strings.Cut(f.text[end:], "\n")
	rest = strings.TrimSuffix(rest, "\r")
	trimmed := strings.TrimSpace(rest)
	if trimmed == "" || strings.HasPrefix(trimmed, "--") && !strings.Contains(trimmed, "{") {
		return end + len(rest), true
	}
	return end, false
}
