// Package sqltext reads Redshift SQL as tokens, so that comments, strings and quoted names are never
// mistaken for code. It accepts any text, cut or malformed, and imports no other package of this module.
package sqltext

import "strings"

// Kind is the class of a token.
type Kind uint8

// The kinds of token.
const (
	Word Kind = iota + 1
	Quoted
	String
	Number
	Symbol
	Comment
)

// Token is one piece of a statement.
type Token struct {
	// Text is in lower case for a Word, unquoted and in lower case for a Quoted, and else as written.
	Text string
	// The compiler keeps a struct in registers only if it has at most four fields.
	extent
	form
}

type extent struct{ Pos, End int32 }

type form struct {
	Kind Kind
	// Open marks a string, quoted name or comment that the text ends inside.
	Open bool
	// reach is how many tokens after an opening parenthesis its closing one comes.
	reach int32
}

// Is reports whether the token is this unquoted word or this symbol.
func (t Token) Is(text string) bool { return t.Text == text && (t.Kind == Word || t.Kind == Symbol) }

// IsAny reports whether the token is one of these unquoted words or symbols.
func (t Token) IsAny(texts ...string) bool {
	for _, text := range texts {
		if t.Is(text) {
			return true
		}
	}
	return false
}

// IsName reports whether the token is a word or a quoted name.
func (t Token) IsName() bool { return t.Kind == Word || t.Kind == Quoted }

// Tokens is a run of tokens.
type Tokens []Token

// At returns token i, or the zero Token beyond either end.
func (ts Tokens) At(i int) Token {
	if i < 0 || i >= len(ts) {
		return Token{}
	}
	return ts[i]
}

// Close returns the index of the parenthesis that closes the one at i, or len(ts).
func (ts Tokens) Close(i int) int { return min(i+int(ts.At(i).reach), len(ts)) }

// pair tells each opening parenthesis where it is closed.
func (ts Tokens) pair() Tokens {
	open := make([]int, 0, 16)
	for i := range ts {
		switch t, last := &ts[i], len(open)-1; {
		case t.Kind != Symbol:
		case t.Text == "(":
			t.reach, open = int32(len(ts)-i), append(open, i)
		case t.Text == ")" && last >= 0:
			ts[open[last]].reach, open = int32(i-open[last]), open[:last]
		}
	}
	return ts
}

// Inside returns what the parenthesis at i encloses.
func (ts Tokens) Inside(i int) Tokens {
	if !ts.At(i).Is("(") {
		return nil
	}
	return ts[i+1 : ts.Close(i)]
}

// Split cuts the run at each separator that is outside parentheses.
func (ts Tokens) Split(separator string) []Tokens {
	var parts []Tokens
	start := 0
	for i := 0; i < len(ts); i++ {
		if ts[i].Is("(") {
			i = ts.Close(i)
		} else if ts[i].Is(separator) {
			parts, start = append(parts, ts[start:i]), i+1
		}
	}
	if start < len(ts) {
		parts = append(parts, ts[start:])
	}
	return parts
}

// Index returns the position of the first run of these words or symbols, or -1.
func (ts Tokens) Index(texts ...string) int {
next:
	for i := range ts {
		for j, text := range texts {
			if !ts.At(i + j).Is(text) {
				continue next
			}
		}
		return i
	}
	return -1
}

// Lex returns the tokens of sql without its comments.
func Lex(sql string) Tokens { return lex(make(Tokens, 0, len(sql)/4), sql, false) }

// LexWhole is Lex that also reports whether every string, quoted name and comment is closed.
func LexWhole(sql string) (tokens Tokens, closed bool) {
	tokens = Lex(sql)
	last := tokens.At(len(tokens) - 1)
	trailingComments := lex(nil, sql[last.End:], true)
	return tokens, !last.Open && !trailingComments.At(len(trailingComments)-1).Open
}

// Body returns sql up to its last token that is not a semicolon, so that it can stand in parentheses.
func Body(sql string) string {
	ts := Lex(sql)
	for i := len(ts) - 1; i >= 0; i-- {
		if !ts[i].Is(";") {
			return sql[:ts[i].End]
		}
	}
	return ""
}

const (
	blank = 1 << iota
	letter
	digit
	foldable
	dollar
	lone // a symbol that starts no longer token
)

var classes = func() (c [256]uint8) {
	for i := range c {
		switch {
		case i <= ' ':
			c[i] = blank
		case i >= 'a' && i <= 'z', i == '_':
			c[i] = letter
		case i >= 'A' && i <= 'Z', i >= 0x80:
			c[i] = letter | foldable
		case i >= '0' && i <= '9':
			c[i] = digit
		case i == '$':
			c[i] = dollar
		case strings.ContainsRune("(),.;*+=", rune(i)):
			c[i] = lone
		}
	}
	return c
}()

func lex(ts Tokens, sql string, comments bool) Tokens {
	for end := 0; end < len(sql); {
		start := end
		class := classes[sql[start]]
		end++
		kind, open := Symbol, false
		switch {
		case class&blank != 0:
			continue
		case class&letter != 0:
			kind = Word
			end, class = scanWord(sql, start)
		case class&lone == 0:
			kind, end, open = scan(sql, start)
		}
		if kind == Comment && !comments {
			continue
		}
		t := Token{sql[start:end], extent{int32(start), int32(end)}, form{Kind: kind, Open: open}}
		if kind == Quoted {
			t.Text = unquote(t)
		}
		if kind == Quoted || class&foldable != 0 {
			t.Text = strings.ToLower(t.Text)
		}
		ts = append(ts, t)
	}
	return ts.pair()
}

// scanWord also returns the classes of all the word's bytes.
func scanWord(sql string, i int) (end int, met uint8) {
	for end = i; end < len(sql); end++ {
		class := classes[sql[end]]
		if class&(letter|digit|dollar) == 0 {
			break
		}
		met |= class
	}
	return end, met
}

// unquote returns the content of a string or quoted name as written.
func unquote(t Token) string {
	quote, body := t.Text[:1], t.Text[1:]
	if quote == "$" {
		quote = t.Text[:strings.IndexByte(body, '$')+2]
		return strings.TrimSuffix(t.Text[len(quote):], quote)
	}
	if !t.Open {
		body = body[:len(body)-1]
	}
	if !strings.Contains(body, quote) {
		return body
	}
	return strings.NewReplacer(quote+quote, quote, `\`+quote, quote).Replace(body)
}

// scan reads the token at i, which is not a word.
func scan(sql string, i int) (kind Kind, end int, open bool) {
	c, next := sql[i], byte(0)
	if i+1 < len(sql) {
		next = sql[i+1]
	}
	switch {
	case classes[c]&digit != 0:
		return Number, scanNumber(sql, i), false
	case c == '\'':
		end, open = scanQuoted(sql, i)
		return String, end, open
	case c == '"' || c == '`':
		end, open = scanQuoted(sql, i)
		return Quoted, end, open
	case c == '-' && next == '-':
		for end = i; end < len(sql) && sql[end] != '\n' && sql[end] != '\r'; {
			end++
		}
		return Comment, end, false
	case c == '/' && next == '*':
		end, open = scanComment(sql, i)
		return Comment, end, open
	case c == '$':
		return scanDollar(sql, i)
	case c == ':' && next == ':', c == '|' && next == '|', c == '<' && next == '>', next == '=' && (c == '<' || c == '>' || c == '!'):
		return Symbol, i + 2, false
	}
	return Symbol, i + 1, false
}

func scanNumber(sql string, i int) (end int) {
	isDigit := func(i int) bool { return i < len(sql) && classes[sql[i]]&digit != 0 }
	for isDigit(i) || i < len(sql) && sql[i] == '.' {
		i++
	}
	hasExponent := i+1 < len(sql) && sql[i]|0x20 == 'e'
	if !hasExponent {
		return i
	}
	end = i + 1
	if sql[end] == '+' || sql[end] == '-' {
		end++
	}
	if !isDigit(end) {
		return i
	}
	for isDigit(end) {
		end++
	}
	return end
}

// scanQuoted follows Redshift, where a backslash escapes inside a string but not inside a name.
func scanQuoted(sql string, i int) (end int, open bool) {
	quote := sql[i]
	for i++; i < len(sql); i++ {
		switch {
		case sql[i] == '\\' && quote == '\'':
			i++
		case sql[i] == quote && i+1 < len(sql) && sql[i+1] == quote:
			i++
		case sql[i] == quote:
			return i + 1, false
		}
	}
	return len(sql), true
}

func scanComment(sql string, i int) (end int, open bool) {
	for depth, from := 0, i; ; i++ {
		n := strings.IndexByte(sql[i:], '*')
		if n < 0 {
			return len(sql), true
		}
		i += n
		if i > from && sql[i-1] == '/' {
			depth, from = depth+1, i+1
		} else if i+1 < len(sql) && sql[i+1] == '/' {
			depth, from = depth-1, i+2
			if depth == 0 {
				return from, false
			}
		}
	}
}

func scanDollar(sql string, i int) (kind Kind, end int, open bool) {
	for end = i + 1; end < len(sql) && classes[sql[end]]&(letter|digit) != 0; {
		end++
	}
	if end == len(sql) || sql[end] != '$' || classes[sql[i+1]]&digit != 0 {
		return Symbol, end, false // a parameter such as $1
	}
	tag := sql[i : end+1]
	if n := strings.Index(sql[end+1:], tag); n >= 0 {
		return String, end + 1 + n + len(tag), false
	}
	return String, len(sql), true
}
