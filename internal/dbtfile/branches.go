package dbtfile

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/jinja"
)

// Span is a part of a text, in bytes.
type Span struct{ Start, End int }

// Contains reports whether an offset is in the span.
func (s Span) Contains(offset int) bool { return s.Start <= offset && offset < s.End }

func (s Span) of(text string) string { return text[s.Start:s.End] }

// mode is the kind of build that code is compiled for.
type mode int

const (
	fullBuild mode = iota
	incrementalRun
)

// branching is one {% if is_incremental() %} with its end. It has a branch, which may be empty, for each mode.
type branching struct {
	Span
	branches [2]Span
}

var (
	testsMode = regexp.MustCompile(`^\{%[-+]?\s*if\s+(not\s+)?\(?\s*(?:dbt\.)?is_incremental\s*\(\s*\)\s*\)?\s*[-+]?%\}$`)
	turnsTo   = regexp.MustCompile(`^\{%[-+]?\s*(else|elif|endif)\b`)
	namesThis = regexp.MustCompile(`^\{\{[-+]?\s*this\s*-?\}\}$`)

	errHiddenBranch = errors.New("it tests for an incremental run in a loop, a macro or a longer condition")
)

// branchingsOf finds the plain tests for an incremental run. It fails if the code has any other.
func branchingsOf(code string) (found []branching, err error) {
	tags, err := jinja.Tags(code)
	if err != nil {
		return nil, err
	}
	for i, tag := range tags {
		isPlainTest := tag.Depth == 0 && testsMode.MatchString(tag.Text)
		if !isPlainTest {
			if !tag.IsComment() && strings.Contains(tag.Text, "is_incremental") {
				return nil, errHiddenBranch
			}
			continue
		}
		b, err := readBranching(tag, tags[i+1:])
		if err != nil {
			return nil, err
		}
		found = append(found, b)
	}
	return found, nil
}

func readBranching(opening jinja.Tag, rest []jinja.Tag) (branching, error) {
	b := branching{Span: Span{Start: opening.Start}}
	current, other := incrementalRun, fullBuild
	if isNegated := testsMode.FindStringSubmatch(opening.Text)[1] != ""; isNegated {
		current, other = other, current
	}
	from := opening.End
	for _, tag := range rest {
		turn := turnsTo.FindStringSubmatch(tag.Text)
		if turn == nil || tag.Depth != 1 {
			continue
		}
		b.branches[current] = Span{from, tag.Start}
		switch turn[1] {
		case "elif":
			return b, errHiddenBranch
		case "endif":
			b.End = tag.End
			return b, nil
		}
		current, from = other, tag.End
	}
	return b, errors.New("an {% if %} is not closed")
}

// WithoutIncrementalRuns returns a model's code as it is compiled for a full build, with no test of is_incremental().
func WithoutIncrementalRuns(code string) (string, error) {
	all, err := branchingsOf(code)
	if err != nil {
		return "", err
	}
	for _, b := range slices.Backward(all) {
		before, kept, after := code[:b.Start], b.branches[fullBuild].of(code), code[b.End:]
		if strings.TrimSpace(kept) == "" {
			code = withoutEmptyLine(before, after)
		} else {
			code = before + kept + after
		}
	}
	return code, nil
}

// withoutEmptyLine joins the texts around something that was taken out, and drops the line if nothing else was on it.
func withoutEmptyLine(before, after string) string {
	lineStart := strings.TrimRight(before, " \t")
	restOfLine, nextLines, _ := strings.Cut(after, "\n")
	if strings.HasSuffix(lineStart, "\n") && strings.TrimSpace(restOfLine) == "" {
		return lineStart + nextLines
	}
	return before + " " + after
}

// compiledFor blanks all that a mode leaves out, so that the rest keeps its offsets.
func compiledFor(code string, all []branching, m mode) string {
	text := []byte(code)
	for _, b := range all {
		for i := b.Start; i < b.End; i++ {
			if !b.branches[m].Contains(i) {
				text[i] = ' '
			}
		}
	}
	return string(text)
}
