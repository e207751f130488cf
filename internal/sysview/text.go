package sysview

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"
	"unique"

	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// The places of Text's columns.
const (
	tQuery = iota
	tSequence
	tText
	tStart
)

// pieceWidth is the length of a row of sys_query_text.
const pieceWidth = 4000

// ShortPiece is a length up to which a first piece is surely the whole text, and so adds nothing to sys_query_history.
const ShortPiece = pieceWidth / 2

// Texts holds the pieces of long statements, by query id.
type Texts map[int64][]piece

type piece struct {
	// start is in microseconds, or 0.
	sequence, start int64
	// text is shared, as dbt and dashboards send the same long statements again and again.
	text unique.Handle[string]
}

// Add reads a Text row.
func (t Texts) Add(r *Row) {
	id, sequence, start := r.id(tQuery), r.count(tSequence), r.micros(tStart)
	text := strings.TrimRight(string(r.field(tText)), " ")
	if sequence > 0 || len(text) > ShortPiece {
		t[id] = append(t[id], piece{sequence, start, unique.Make(text)})
	}
}

// Complete gives a statement its whole text, if all the pieces are there. owns tells those of other
// statements with the same id apart, by their start.
func (t Texts) Complete(s *source.Statement, owns func(start int64) bool) {
	if len(t[s.QueryID]) == 0 {
		return
	}
	pieces := slices.DeleteFunc(slices.Clone(t[s.QueryID]), func(p piece) bool { return !owns(p.start) })
	slices.SortFunc(pieces, func(a, b piece) int {
		return cmp.Or(cmp.Compare(a.sequence, b.sequence), cmp.Compare(b.text.Value(), a.text.Value()))
	})
	pieces = slices.CompactFunc(pieces, func(a, b piece) bool { return a.sequence == b.sequence })
	if len(pieces) == 0 || pieces[len(pieces)-1].sequence != int64(len(pieces)-1) {
		return
	}
	var whole strings.Builder
	for _, p := range pieces {
		whole.WriteString(padded(p.text.Value()))
	}
	s.Text, _ = redshiftquirks.QueryText(whole.String())
	last := pieces[len(pieces)-1].text.Value()
	s.TextCut = len(last) >= pieceWidth // the next piece may be missing
}

// padded restores the blanks that end a piece, without which two words would run together.
func padded(text string) string {
	length := len(text)
	if length > pieceWidth {
		length = utf8.RuneCountInString(text) // the width may count characters
	}
	return text + strings.Repeat(" ", max(pieceWidth-length, 0))
}
