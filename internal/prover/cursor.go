package prover

import (
	"slices"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/source"
)

// Cursors returns the columns whose NULLs, future times and lateness bear on a model's audit, or on the config that it would get.
func Cursors(t Table, c incremental.Config) (cursors []incremental.Cursor) {
	t.define()
	if t.Node.Is(source.AsIncremental) {
		for _, question := range t.audit(c).Questions {
			cursors = append(cursors, incremental.Cursor(question))
		}
		plain, ok := t.Unfiltered()
		if !ok {
			return cursors
		}
		t = plain
	}
	best, _ := t.forms(c)
	for _, cursor := range best.cursors {
		if !slices.Contains(cursors, cursor) {
			cursors = append(cursors, cursor)
		}
	}
	return cursors
}
