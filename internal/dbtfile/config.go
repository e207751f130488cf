package dbtfile

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/jinja"
)

var argumentName = regexp.MustCompile(`^\s*(\w+)\s*=`)

// maxLine is the width up to which a config() stays on one line.
const maxLine = 100

// ConfigBlock writes a call of config(). Each argument is name=value, in Jinja.
func ConfigBlock(arguments []string) string {
	const longestList = 70
	if list := strings.Join(arguments, ", "); len(list) <= longestList && !strings.Contains(list, "\n") {
		return "{{ config(" + list + ") }}"
	}
	return "{{ config(\n    " + Indent(strings.Join(arguments, ",\n"), "    ") + "\n) }}"
}

// Configure sets arguments in the config() calls that a file has, or adds a call.
func Configure(file string, arguments []string) (string, error) {
	text, hasMark := strings.CutPrefix(file, byteOrderMark)
	tags, err := jinja.Tags(text)
	if err != nil {
		return "", err
	}
	calls := slices.DeleteFunc(tags, func(t jinja.Tag) bool { return t.ConfigCall() == "" })
	isAdded := false
	for _, call := range slices.Backward(calls) {
		start := call.Start + len(call.ConfigCall())
		end := jinja.SkipCode(text, start, func(rest string) bool { return rest[0] == ')' })
		if end < 0 || end > call.End {
			return "", errors.New("a config() call is not closed")
		}
		list, err := readArguments(text[start:end])
		if err != nil {
			return "", err
		}
		missing := list.replace(arguments, func(added string) string { return Native(text, added) })
		// The last call that always runs outranks the others.
		if !isAdded && call.Depth == 0 {
			list.add(missing, func(added string) string { return Native(text, added) })
			isAdded = true
		}
		text = text[:start] + list.String() + text[end:]
	}
	if !isAdded {
		text = Native(text, ConfigBlock(arguments)+"\n") + text
	}
	if hasMark {
		text = byteOrderMark + text
	}
	return text, nil
}

// argumentList is the inside of a call. Each argument has the blanks that lead it, and tail is what follows the last.
type argumentList struct {
	arguments []string
	tail      string
}

func (l *argumentList) String() string { return strings.Join(l.arguments, ",") + l.tail }

func readArguments(text string) (*argumentList, error) {
	body := strings.TrimRight(text, ", \t\r\n")
	list := &argumentList{tail: text[len(body):]}
	for start := 0; start < len(body); {
		end := jinja.SkipCode(body+",", start, func(rest string) bool { return rest[0] == ',' })
		if end < 0 || !argumentName.MatchString(body[start:end]) {
			return nil, errors.New("config() takes a dictionary or other unnamed argument: edit it by hand")
		}
		list.arguments = append(list.arguments, body[start:end])
		start = end + 1
	}
	return list, nil
}

func nameOf(argument string) string { return argumentName.FindStringSubmatch(argument)[1] }

// replace sets the arguments that the call has, and returns the others.
func (l *argumentList) replace(arguments []string, native func(string) string) (missing []string) {
	usesDoubleQuotes := strings.Contains(l.String(), `"`) && !strings.Contains(l.String(), "'")
	for _, argument := range arguments {
		if usesDoubleQuotes && !strings.ContainsAny(argument, `"\`) {
			argument = strings.ReplaceAll(argument, "'", `"`)
		}
		name := nameOf(argument)
		at := slices.IndexFunc(l.arguments, func(old string) bool { return nameOf(old) == name })
		switch {
		case at < 0:
			missing = append(missing, argument)
		case name == "sort" || name == "sort_type" || name == "dist": // the file's own layout stands
		case name == "meta":
			l.arguments[at] = withMeta(l.arguments[at], native(Indent(argument, "    ")))
		case name == "tags":
			l.arguments[at] = withTags(l.arguments[at], argument)
		default:
			l.arguments[at] = l.arguments[at][:strings.Index(l.arguments[at], name)] + argument
		}
	}
	return missing
}

// withTags adds the list of one tags argument to another, which may hold a string, a list or any expression.
func withTags(old, argument string) string {
	lead := argumentName.FindString(old)
	value := strings.TrimSpace(old[len(lead):])
	lead = old[:strings.Index(old, value)]
	added := strings.Trim(strings.TrimPrefix(argument, "tags="), "[]")
	endsAt := func(start int, closer byte) int {
		return jinja.SkipCode(value+",", start, func(rest string) bool { return rest[0] == closer })
	}
	switch {
	case strings.Contains(value, added):
		return old
	case strings.HasPrefix(value, "[") && endsAt(1, ']') == len(value)-1:
		items := strings.TrimRight(value[1:len(value)-1], ", \t\r\n")
		return lead + "[" + strings.TrimPrefix(items+", ", ", ") + added + "]"
	case plainString.MatchString(value):
		return lead + "[" + value + ", " + added + "]"
	}
	return lead + "([" + value + "] if (" + value + ") is string else (" + value + ")) + [" + added + "]"
}

// withMeta puts the one entry of a meta argument into another, in place of any that has its key.
func withMeta(old, argument string) string {
	lead := argumentName.FindString(old)
	value := strings.TrimSpace(old[len(lead):])
	lead = old[:len(lead)+strings.Index(old[len(lead):], value)]
	entry := strings.TrimSuffix(strings.TrimPrefix(argument, "meta={"), "}")
	isLiteral := strings.HasPrefix(value, "{") && jinja.SkipCode(value+",", 1, func(rest string) bool { return rest[0] == '}' }) == len(value)-1
	if !isLiteral {
		return lead + "dict(" + value + ", **{" + entry + "})"
	}
	keyOf := func(entry string) string {
		key, _, _ := strings.Cut(entry, ":")
		return strings.Trim(key, " \t\r\n'\"")
	}
	var kept []string
	body := strings.TrimRight(value[1:len(value)-1], ", \t\r\n")
	for start := 0; start < len(body); {
		end := jinja.SkipCode(body+",", start, func(rest string) bool { return rest[0] == ',' })
		if keyOf(body[start:end]) != keyOf(entry) {
			kept = append(kept, body[start:end])
		}
		start = end + 1
	}
	if kept != nil {
		entry = " " + entry
	}
	return lead + "{" + strings.Join(append(kept, entry), ",") + "}"
}

var plainString = regexp.MustCompile(`^('[^'\\]*'|"[^"\\]*")$`)

// add keeps a call on one line while it fits, and else gives each argument a line.
func (l *argumentList) add(missing []string, native func(string) string) {
	if len(missing) == 0 {
		return
	}
	lead, added := native("\n    "), strings.Join(missing, ", ")
	switch written := l.String(); {
	case strings.Contains(written, "\n") && len(l.arguments) > 0:
		if last := l.arguments[len(l.arguments)-1]; strings.Contains(last[:strings.Index(last, nameOf(last))], "\n") {
			lead = last[:strings.Index(last, nameOf(last))]
		}
	case len("{{ config() }}"+written+", "+added) <= maxLine && !strings.Contains(added, "\n"):
		lead = " "
	default:
		for i, old := range l.arguments {
			l.arguments[i] = lead + strings.TrimSpace(old)
		}
		l.tail = native("\n")
	}
	for _, argument := range missing {
		l.arguments = append(l.arguments, lead+strings.ReplaceAll(argument, "\n", lead[max(strings.LastIndex(lead, native("\n")), 0):]))
	}
	if lead == " " && len(l.arguments) == len(missing) {
		l.arguments[0] = missing[0]
	}
}
