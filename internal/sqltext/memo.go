package sqltext

import (
	"hash/maphash"
	"slices"
	"strings"
)

// A Memo has this many places, each for a text of at most this size.
const memoSlots, memoText = 1 << 14, 1024

// Memo is a Summarizer that remembers queries which come again with other numbers, as most of a log's do.
// Its memory is bounded, and its zero value is ready.
type Memo struct {
	summarizer Summarizer
	seed       maphash.Seed
	key        []byte
	slots      []memoSlot
}

type memoSlot struct {
	// seen is the hash of the last text that missed. One is only kept when it comes a second time.
	seen    uint64
	key     string
	summary *Summary
}

// startsNumber reports whether a digit after this byte cannot be part of a plain name.
func startsNumber(before byte) bool { return classes[before]&(letter|digit) == 0 && before != '$' }

// Summarize returns what Summarizer.Summarize would. The result must not be changed.
func (m *Memo) Summarize(sql string) *Summary {
	if len(sql) > memoText {
		return m.summarizer.Summarize(sql)
	}
	if m.slots == nil {
		m.seed, m.slots = maphash.MakeSeed(), make([]memoSlot, memoSlots)
	}
	key, from := m.key[:0], 0
	for i := 1; i < len(sql); i++ {
		if sql[i]-'0' <= 9 && startsNumber(sql[i-1]) {
			key = append(append(key, sql[from:i]...), '0')
			for i < len(sql) && sql[i]-'0' <= 9 {
				i++
			}
			from = i
		}
	}
	m.key = append(key, sql[from:]...)
	hash := maphash.Bytes(m.seed, m.key)
	slot := &m.slots[hash%memoSlots]
	if slot.summary != nil && slot.key == string(m.key) {
		return slot.summary
	}
	sum := m.summarizer.Summarize(sql)
	// A number inside a quoted name, such as "sales 2024", is not one that may vary.
	numbered := func(t Token) bool {
		for i := range len(t.Text) {
			if t.Kind == Quoted && t.Text[i]-'0' <= 9 && (i == 0 || startsNumber(t.Text[i-1])) {
				return true
			}
		}
		return false
	}
	if slot.seen == hash && sum.QueryPos == 0 && !strings.Contains(sql, "$") && !slices.ContainsFunc(m.summarizer.tokens, numbered) {
		kept := *sum
		kept.Reads, kept.Predicates = slices.Clone(sum.Reads), slices.Clone(sum.Predicates)
		slot.key, slot.summary = string(m.key), &kept
	}
	slot.seen = hash
	return sum
}
