package sqltext

import "strings"

// Mask removes a statement's comments and replaces its strings and numbers, a cut one too, keeping
// its names and structure. It reports whether it had to drop the end of the text.
func Mask(sql string) (masked string, cut bool) {
	var b strings.Builder
	ts, last := lex(nil, sql, true), int32(0)
	for i, t := range ts {
		b.WriteString(sql[last:t.Pos])
		last = t.End
		switch {
		case t.Kind == Comment:
			b.WriteByte(' ')
		case t.Kind == Number:
			b.WriteByte('0')
		case t.Kind != String:
			b.WriteString(sql[t.Pos:t.End])
		case strings.Contains(t.Text, `\'`):
			// Whether the log doubles backslashes is not documented, so the end of this literal is in
			// doubt. A wrong guess would turn every later literal inside out.
			return strings.TrimSpace(b.String() + "'?'"), true
		case ts.At(i-2).Is("unload") && ts.At(i-1).Is("("):
			query, dropped := Mask(unquote(t))
			b.WriteString("'" + strings.ReplaceAll(query, "'", "''") + "'")
			cut = cut || dropped
		case ts.At(i-2).Is("date_trunc") && IsDatePart(t):
			b.WriteString(t.Text)
		default:
			b.WriteString("'?'")
		}
		cut = cut || t.Open
	}
	return strings.TrimSpace(b.String()), cut
}

// IsDatePart reports whether a token is a string that names a unit to which a time can be truncated.
func IsDatePart(t Token) bool {
	switch strings.ToLower(t.Text) {
	case "'minute'", "'hour'", "'day'", "'week'", "'month'", "'quarter'", "'year'":
		return t.Kind == String
	}
	return false
}
