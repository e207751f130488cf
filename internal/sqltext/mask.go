package sqltext

import (
	"slices"
	"strings"
)

// Mask removes a statement's comments and replaces its strings, numbers and labels, keeping its structure and the names of tables and columns.
// Where it cannot be sure what is a value, it drops the rest of the text and reports that. isCut says that the text may end inside a string.
func Mask(sql string, isCut bool) (masked string, dropped bool) {
	sql, ts := lexWholeComments(sql)
	sure, labels := sureTokens(ts, isCut), pseudonyms(sql, ts)
	dropped = sure < len(ts)
	var b strings.Builder
	last := int32(0)
	for i, t := range ts[:min(sure, settingEnd(ts))] {
		b.WriteString(sql[last:t.Pos])
		last = t.End
		switch {
		case t.Kind == Comment:
			b.WriteByte(' ')
		case labels[i] != "" && !t.Open:
			b.WriteString(labels[i])
		case t.Kind == Number:
			b.WriteByte('0')
		case t.Kind == Word && touches(ts, i-1) && ts[i-1].Kind == Number && strings.ContainsAny(t.Text, "0123456789"):
			// It is the rest of a number, such as 0x1F or 1_000.
		case t.Kind == Quoted && (t.Open || strings.ContainsAny(t.Text, "@'")):
			b.WriteString(`"?"`)
		case t.Kind != String:
			b.WriteString(sql[t.Pos:t.End])
		case ts.At(i-2).Is("unload") && ts.At(i-1).Is("("):
			query, droppedInside := Mask(unquote(t), t.Open)
			b.WriteString("'" + strings.ReplaceAll(query, "'", "''") + "'")
			dropped = dropped || droppedInside
		case ts.At(i-2).Is("date_trunc") && IsDatePart(t):
			b.WriteString(t.Text)
		default:
			b.WriteString("'?'")
		}
		dropped = dropped || t.Open
	}
	return strings.TrimSpace(b.String()), dropped
}

// Outline keeps only a statement's verb and the relations that it names with their schema. It is for one that failed, in which any word may be a value.
func Outline(sql string, isCut bool) string {
	masked, _ := Mask(sql, isCut)
	ts := Lex(masked)
	var words []string
	if ts.At(0).IsAny(verbs...) {
		words = append(words, ts[0].Text)
	}
	for i, t := range ts {
		isQualified := ts.At(i+1).IsName() && ts.At(i+2).Is(".")
		if !t.IsAny("from", "join", "into", "update", "table", "view") || !isQualified {
			continue
		}
		end := i + 1
		for ts.At(end+1).Is(".") && ts.At(end+2).IsName() {
			end += 2
		}
		if i > 0 {
			words = append(words, t.Text)
		}
		words = append(words, masked[ts[i+1].Pos:ts[end].End])
	}
	return strings.Join(words, " ")
}

var verbs = strings.Fields("select with insert update delete merge create alter drop truncate copy unload declare fetch call analyze vacuum grant refresh")

// sureTokens returns how many of the leading tokens surely are what they seem.
func sureTokens(ts Tokens, isCut bool) int {
	mayHoldSecrets := false
	for i, t := range ts {
		mayHoldSecrets = mayHoldSecrets || t.IsAny("copy", "unload") || t.IsAny("create", "alter") && ts.At(i+1).IsAny("user", "role", "identity")
		switch {
		case quotesArePairedWrongly(ts, i, isCut):
			// One stray quote turns every literal after it inside out, and any before this sign of it may be the one.
			return slices.IndexFunc(ts, func(other Token) bool { return mayStartMistake(other, t) })
		case t.Kind == String && strings.Contains(t.Text, `\'`):
			// Whether the log doubles backslashes is not documented, so the end of this literal is in doubt.
			return i
		case t.Kind == Word && strings.ContainsAny(t.Text, curlyQuotes):
			return i
		case t.Is(`\`):
			return startOfLastComment(ts, i)
		case t.Is("@") && touches(ts, i-1):
			return startOfRun(ts, i)
		case mayHoldSecrets && ts.At(i-1).IsAny(secrets...) && t.Kind != String:
			return i
		}
	}
	return len(ts)
}

const curlyQuotes = "‘’‚“”„«»"

var (
	secrets = strings.Fields("password credentials access_key_id secret_access_key session_token master_symmetric_key")
	// besideStrings are the words that can touch a string in sound SQL.
	besideStrings = strings.Fields("e n b x date time timestamp interval zone like ilike escape select as and or when then else end from in to between")
)

// touches reports whether nothing stands between token i and the next.
func touches(ts Tokens, i int) bool { return i >= 0 && i+1 < len(ts) && ts[i].End == ts[i+1].Pos }

func startOfRun(ts Tokens, i int) int {
	for touches(ts, i-1) && !ts[i-1].IsAny("=", "(", ",") {
		i--
	}
	return i
}

func quotesArePairedWrongly(ts Tokens, i int, isCut bool) bool {
	t := ts[i]
	if t.Kind == Comment {
		// The log writes a line's end as \n, so those two characters in a comment seem to end it.
		return isLineComment(t) && strings.HasSuffix(t.Text, "'") && strings.Count(t.Text, "'")%2 == 1
	}
	if t.Kind != String && t.Kind != Quoted {
		return false
	}
	isValue := func(other Token) bool {
		return other.Kind == Number || other.Kind == Word && !other.IsAny(besideStrings...)
	}
	touchesValue := touches(ts, i-1) && isValue(ts[i-1]) || touches(ts, i) && isValue(ts[i+1])
	return t.Open && !isCut || touchesValue
}

func isLineComment(t Token) bool { return t.Kind == Comment && strings.HasPrefix(t.Text, "--") }

// mayStartMistake reports whether a mistake in the pairing of quotes, which shows at sign, can start at t.
func mayStartMistake(t, sign Token) bool {
	isQuotingComment := isLineComment(t) && strings.ContainsAny(t.Text, `'"`)
	return t.Kind == String || t.Kind == Quoted && sign.Kind == Quoted || isQuotingComment
}

// IsDatePart reports whether a token is a string that names a unit to which a time can be truncated.
func IsDatePart(t Token) bool {
	switch strings.ToLower(t.Text) {
	case "'minute'", "'hour'", "'day'", "'week'", "'month'", "'quarter'", "'year'":
		return t.Kind == String
	}
	return false
}
