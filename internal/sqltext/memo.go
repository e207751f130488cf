package sqltext

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"slices"
	"strings"
)

// A Memo holds at most this many values, and remembers having seen this many other texts.
const memoValues, memoSeen = 1 << 15, 1 << 16

// Memo remembers what was made of the summaries of statements that come again with other numbers,
// as most of a log's do. Its memory is bounded, and its zero value is ready.
type Memo[T any] struct {
	summarizer Summarizer
	seed       maphash.Seed
	text       []byte
	values     map[uint64]T
	// A value is only kept when its text comes a second time.
	seen *[memoSeen]uint32
}

// Get returns what derive makes of a statement's summary, less its QueryPos. Values are remembered
// apart for each scope. derive must not keep the summary.
func (m *Memo[T]) Get(scope, sql string, derive func(*Summary) T) T {
	if m.values == nil {
		m.seed, m.values, m.seen = maphash.MakeSeed(), map[uint64]T{}, new([memoSeen]uint32)
	}
	m.text = append(binary.LittleEndian.AppendUint32(m.text[:0], uint32(len(scope))), scope...)
	m.text = appendWithoutNumbers(m.text, sql)
	key := maphash.Bytes(m.seed, m.text)
	if value, ok := m.values[key]; ok {
		return value
	}
	sum := m.summarizer.Summarize(sql)
	sum.QueryPos = 0
	value := derive(sum)
	if m.see(key) && !m.numbersMatter(sql) {
		if len(m.values) == memoValues {
			clear(m.values)
		}
		m.values[key] = value
	}
	return value
}

// see notes a text's key, and reports whether it had come before.
func (m *Memo[T]) see(key uint64) (isRepeat bool) {
	slot, mark := &m.seen[key%memoSeen], uint32(key>>32)
	isRepeat = *slot == mark
	*slot = mark
	return isRepeat
}

// numbersMatter reports whether other numbers could give the text just summarized another meaning.
func (m *Memo[T]) numbersMatter(sql string) bool {
	return strings.Contains(sql, "$") || slices.ContainsFunc(m.summarizer.tokens, isNumberedName)
}

// startsNumber reports whether a digit after this byte cannot be part of a plain name.
func startsNumber(before byte) bool { return classes[before]&(letter|digit) == 0 && before != '$' }

// isNumberedName reports whether a token is a name such as "sales 2024", whose number may not vary.
func isNumberedName(t Token) bool {
	for i := 0; t.Kind == Quoted && i < len(t.Text); i++ {
		if t.Text[i]-'0' <= 9 && (i == 0 || startsNumber(t.Text[i-1])) {
			return true
		}
	}
	return false
}

// appendWithoutNumbers appends sql with a 0 for each run of digits that is no part of a plain name.
func appendWithoutNumbers(out []byte, sql string) []byte {
	from := 0
	for i := nextDigit(sql, 0); i < len(sql); i = nextDigit(sql, i) {
		start := i
		for i < len(sql) && sql[i]-'0' <= 9 {
			i++
		}
		if start > 0 && startsNumber(sql[start-1]) {
			out, from = append(append(out, sql[from:start]...), '0'), i
		}
	}
	return append(out, sql[from:]...)
}

// nextDigit returns the offset of the first digit from i on, or the length. It looks at eight bytes at once.
func nextDigit(s string, i int) int {
	for ; i+8 <= len(s); i += 8 {
		w := binary.LittleEndian.Uint64([]byte(s[i:i+8])) ^ 0x3030303030303030
		if found := ^(w&0x7f7f7f7f7f7f7f7f + 0x7676767676767676 | w) & 0x8080808080808080; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(s) && s[i]-'0' > 9 {
		i++
	}
	return i
}
