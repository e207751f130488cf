package dbtfile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/matadvisor/matadvisor/internal/jinja"
	"github.com/matadvisor/matadvisor/internal/sqltext"
)

// Forms is the SQL of an incremental model for a run and for a full build. dbt compiles only one of them.
// Both keep the line numbers of that one.
type Forms struct {
	Run, Full string
	// RunOnly lists the parts of Run that a test of is_incremental() gave.
	RunOnly []Span
}

// Namer writes the relation of a ref or a source, as jinja.Tag.Ref reads it, or "" if it cannot. Given nil, it writes the model's own.
type Namer func(ref []string) string

// ReadForms works out both forms from a model's code and its compiled SQL, which may be empty.
func ReadForms(code, compiled string, name Namer) (Forms, error) {
	code = strings.TrimPrefix(code, byteOrderMark)
	all, err := branchingsOf(code)
	if err != nil {
		return Forms{}, err
	}
	if compiled == "" {
		compiled, err = compile(compiledFor(code, all, fullBuild), name)
	}
	if err != nil || len(all) == 0 {
		return Forms{Run: compiled, Full: compiled}, err
	}
	if places, ok := placesIn(compiled, code, all, incrementalRun); ok {
		full, _, err := switchTo(fullBuild, compiled, places, code, all, name)
		return Forms{Run: compiled, Full: full, RunOnly: places}, err
	}
	if places, ok := placesIn(compiled, code, all, fullBuild); ok {
		run, added, err := switchTo(incrementalRun, compiled, places, code, all, name)
		return Forms{Run: run, Full: compiled, RunOnly: added}, err
	}
	return Forms{}, errors.New("its compiled SQL cannot be matched to its code")
}

// placesIn finds each branching in SQL that was compiled for a mode.
func placesIn(sql, code string, all []branching, m mode) (places []Span, ok bool) {
	a, ok := align(compiledFor(code, all, m), sql)
	if !ok {
		return nil, false
	}
	for _, b := range all {
		place, isClear := a.find(b.Span)
		isLost := place.Start == place.End && hasSQL(b.branches[m].of(code))
		if !isClear || isLost {
			return nil, false
		}
		places = append(places, place)
	}
	return places, true
}

func hasSQL(code string) bool {
	f, err := parse(code)
	return err != nil || len(f.tokens) > 0
}

// switchTo puts a mode's branches in the places of the other's, and says where they now are.
func switchTo(m mode, sql string, places []Span, code string, all []branching, name Namer) (switched string, added []Span, err error) {
	var b strings.Builder
	from := 0
	for i, place := range places {
		branch, err := compile(all[i].branches[m].of(code), name)
		if err != nil {
			return "", nil, err
		}
		b.WriteString(sql[from:place.Start])
		start := b.Len()
		b.WriteString(" " + onOneLine(branch) + " ")
		added = append(added, Span{start, b.Len()})
		b.WriteString(lineEndsOf(place.of(sql)))
		from = place.End
	}
	return b.String() + sql[from:], added, nil
}

func lineEndsOf(text string) string { return strings.Repeat("\n", strings.Count(text, "\n")) }

// compile writes the SQL of code that has no Jinja but for config(), comments and the names of relations.
func compile(code string, name Namer) (string, error) {
	tags, err := jinja.Tags(code)
	if err != nil {
		return "", err
	}
	var b strings.Builder
	from := 0
	for _, tag := range tags {
		b.WriteString(code[from:tag.Start])
		from = tag.End
		if tag.IsComment() || tag.ConfigCall() != "" {
			continue
		}
		relation := ""
		if tag.Ref() != nil || namesThis.MatchString(tag.Text) {
			relation = name(tag.Ref())
		}
		if relation == "" {
			return "", fmt.Errorf("only dbt can compile %s", strings.Join(strings.Fields(tag.Text), " "))
		}
		b.WriteString(relation)
	}
	return b.String() + code[from:], nil
}

// onOneLine drops the comments and line ends between tokens.
func onOneLine(sql string) string {
	var b strings.Builder
	var end int32
	for _, t := range sqltext.Lex(sql) {
		if t.Pos > end && end > 0 {
			b.WriteByte(' ')
		}
		b.WriteString(sql[t.Pos:t.End])
		end = t.End
	}
	return b.String()
}
