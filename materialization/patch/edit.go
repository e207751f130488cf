package patch

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/jinja"
	"github.com/matadvisor/matadvisor/internal/sqltext"
)

var (
	opensBlock = regexp.MustCompile(`^\{%[-+]?\s*(if|for|call|macro|filter)\b`)
	endsBlock  = regexp.MustCompile(`^\{%[-+]?\s*end(if|for|call|macro|filter)\b`)
	argName    = regexp.MustCompile(`^\s*(\w+)\s*=`)
	guard      = regexp.MustCompile(`is_incremental\s*\(`)
)

// edit sets a model's config and, given a spec, wraps its SQL in the incremental filter. The advice
// rests on the manifest's copy of the code, so the SQL of the file must still be the same.
func edit(file, analyzed string, settings []incremental.Setting, spec *incremental.Spec) (string, error) {
	text, hadBOM := strings.CutPrefix(file, "\ufeff")
	newline := "\n"
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}
	native := func(s string) string { return strings.ReplaceAll(s, "\n", newline) }
	text, err := configure(text, settings, native)
	if err != nil {
		return "", err
	}
	if spec != nil {
		if text, err = wrap(text, analyzed, spec, native); err != nil {
			return "", err
		}
	}
	if hadBOM {
		text = "\ufeff" + text
	}
	return text, nil
}

// configure changes the config() calls that the file has, or adds one.
func configure(text string, settings []incremental.Setting, native func(string) string) (string, error) {
	tags, err := jinja.Tags(text)
	if err != nil {
		return "", err
	}
	var calls []jinja.Tag
	main, depth := -1, 0
	for _, t := range tags {
		switch code := t.Text; {
		case opensBlock.MatchString(code):
			depth++
		case endsBlock.MatchString(code):
			depth--
		case t.ConfigCall() != "":
			if calls = append(calls, t); depth == 0 {
				main = len(calls) - 1
			}
		}
	}
	for i, t := range slices.Backward(calls) {
		open := t.Start + len(t.ConfigCall())
		end := jinja.SkipCode(text, open, func(rest string) bool { return rest[0] == ')' })
		if end < 0 || end > t.End {
			return "", errors.New("a config() call is not closed")
		}
		args, err := setArguments(text[open:end], settings, i == main, native)
		if err != nil {
			return "", err
		}
		text = text[:open] + args + text[end:]
	}
	if main < 0 {
		text = native(incremental.ConfigBlock(settings)+"\n") + text
	}
	return text, nil
}

// setArguments replaces the arguments that a call has, and adds the rest if asked.
func setArguments(list string, settings []incremental.Setting, add bool, native func(string) string) (string, error) {
	body := strings.TrimRight(list, ", \t\r\n")
	var args []string
	for i := 0; i < len(body); {
		end := jinja.SkipCode(body+",", i, func(rest string) bool { return rest[0] == ',' })
		if end < 0 || !argName.MatchString(body[i:end]) {
			return "", errors.New("config() takes a dictionary or other unnamed argument: edit it by hand")
		}
		args, i = append(args, body[i:end]), end+1
	}
	indent, tail := native("\n    "), list[len(body):]
	for _, s := range settings {
		at := slices.IndexFunc(args, func(arg string) bool { return argName.FindStringSubmatch(arg)[1] == s.Name })
		switch {
		case at >= 0 && (s.Name == "sort" || s.Name == "sort_type" || s.Name == "dist"): // the file's own layout stands
		case at >= 0:
			args[at] = args[at][:strings.Index(args[at], s.Name)] + s.String()
		case add && len(settings) == 1 && !strings.Contains(list, "\n") && len(args) > 0:
			args = append(args, " "+s.String())
		case add:
			args = append(args, indent+s.String())
		}
	}
	return strings.Join(args, ",") + tail, nil
}

// blankTags hides Jinja from the SQL tokenizer, keeping every offset: output becomes a word, and
// config calls and comments vanish.
func blankTags(text string) (string, error) {
	tags, err := jinja.Tags(text)
	blanked := []byte(text)
	for _, t := range tags {
		fill := byte('x')
		if t.IsComment() || t.ConfigCall() != "" {
			fill = ' '
		}
		for i := t.Start; i < t.End; i++ {
			blanked[i] = fill
		}
	}
	return string(blanked), err
}

// code returns a model's tokens with its Jinja, less comments, spacing and config.
func code(text, blanked string) string {
	var b strings.Builder
	for _, t := range sqltext.Lex(blanked) {
		if !t.Is(";") {
			b.WriteString(strings.Join(strings.Fields(strings.ToLower(text[t.Pos:t.End])), ""))
		}
	}
	return b.String()
}

func wrap(text, analyzed string, spec *incremental.Spec, native func(string) string) (string, error) {
	blanked, err := blankTags(text)
	if err != nil {
		return "", err
	}
	current := code(text, blanked)
	if guard.MatchString(current) {
		return "", errors.New("it already calls is_incremental(), and that branch would come alive unchecked")
	}
	analyzed = strings.TrimPrefix(analyzed, "\ufeff")
	if old, err := blankTags(analyzed); err == nil && strings.Contains(analyzed, "{{") && code(analyzed, old) != current {
		return "", errors.New("its SQL has changed since the manifest was written, so its hazards are unknown: analyse a newer manifest")
	}
	ts := sqltext.Lex(blanked)
	last := len(ts) - 1
	for ts.At(last).Is(";") {
		last--
	}
	if last < 0 || ts[last].Open || slices.ContainsFunc(ts[:last], func(t sqltext.Token) bool { return t.Is(";") }) {
		return "", errors.New("it is not one query")
	}
	// Semicolons go, and comments after the query stay inside the parentheses, on lines of their own.
	for _, t := range slices.Backward(ts[last+1:]) {
		text = text[:t.Pos] + text[t.End:]
	}
	before, after := spec.Wrapper()
	start := int(ts[0].Pos)
	if line := strings.LastIndexByte(text[:start], '\n') + 1; strings.TrimSpace(text[line:start]) == "" {
		start = line
	} else {
		before = "\n" + before
	}
	// A tag that trims whitespace could pull the wrapper onto the line of a comment.
	body := strings.TrimRight(text[start:], " \t\r\n")
	if strings.HasSuffix(body, "-%}") || strings.HasSuffix(body, "-}}") || strings.HasSuffix(body, "-#}") {
		body += native("\n{{ '\\n' }}")
	}
	return text[:start] + native(before) + body + native(after), nil
}
