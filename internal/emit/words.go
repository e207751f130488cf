package emit

import (
	"crypto/md5" //nolint:gosec // dbt's local_md5 is the one digest that Jinja has
	"encoding/hex"
	"regexp"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/source"
)

// This file reads SQL just as the macro does, so that we can tell what a run will find.

// tokenPattern is taken from the macro, where it stands once.
var tokenPattern = regexp.MustCompile(between(slicedBody, "{% set pattern %}", "{% endset %}"))

// followsBareName lists the words after which the macro gives a narrowed input an alias.
var followsBareName = strings.Split(strings.Join(strings.Fields(between(slicedBody, "{%- set follows_bare_name = ['", "'] %}")), ""), "','")

func between(text, before, after string) string {
	_, rest, _ := strings.Cut(text, before)
	inside, _, _ := strings.Cut(rest, after)
	return inside
}

type token struct {
	pos  int
	text string
}

func tokensOf(sql string) (tokens []token) {
	for _, match := range tokenPattern.FindAllStringSubmatchIndex(sql, -1) {
		if start, end := match[4], match[5]; start < end {
			tokens = append(tokens, token{start, sql[start:end]})
		}
	}
	return tokens
}

// Misread returns the place of some code that the macro would take for a comment, and so would not see edited. It is -1 if there is none.
func Misread(sql string) int32 {
	tokens := tokensOf(sql)
	for _, real := range sqltext.Lex(sql) {
		for len(tokens) > 0 && tokens[0].pos+len(tokens[0].text) <= int(real.Pos) {
			tokens = tokens[1:]
		}
		if len(tokens) == 0 || tokens[0].pos > int(real.Pos) {
			return real.Pos
		}
	}
	return -1
}

// DateLiteral matches the strings that Jinja may move without undoing a proof.
var DateLiteral = regexp.MustCompile(`'[0-9]{4}-[0-9]{2}-[0-9]{2}[^']*'`)

// Words returns a model's SQL as the macro's sliced_words does. The relations are those of the config's inputs, by name.
func Words(sql string, config *source.Slices, relations map[string]string) string {
	for _, input := range config.Inputs {
		if relation := relations[input.Name]; relation != "" {
			sql = strings.ReplaceAll(sql, relation, input.Name)
		}
	}
	var words []string
	for _, t := range tokensOf(sql) {
		words = append(words, t.text)
	}
	text := strings.Join(words, " ")
	for _, column := range config.Audit {
		value := regexp.MustCompile(`(?i)'[0-9a-f-]{8}[^']*'[^,']* as "?` + regexp.QuoteMeta(column) + `\b`)
		text = value.ReplaceAllLiteralString(text, column)
	}
	return text
}

// Digest returns what the macro's sliced_digest gives for some Words and a model's hooks.
func Digest(words string, hooks []string) string {
	text := DateLiteral.ReplaceAllLiteralString(words, "''") + strings.Join(hooks, "")
	sum := md5.Sum([]byte(text)) //nolint:gosec // see the import
	return hex.EncodeToString(sum[:8])
}

// givesAlias reports whether the macro would put an alias after the token at some index.
func givesAlias(tokens []token, i int) bool {
	return i+1 == len(tokens) || slices.Contains(followsBareName, strings.ToLower(tokens[i+1].text))
}
