package lineage

import (
	"iter"
	"strings"
	"sync"

	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// logged is a statement with what its text says.
type logged struct {
	source.Statement
	text    sqltext.Summary
	comment redshiftquirks.Comment
}

// batch holds statements, and the lists of their summaries.
type batch struct {
	statements []logged
	reads      []sqltext.Reference
	predicates []sqltext.Predicate
}

// So many batches of so many statements are under way at once.
const batches, batchSize = 8, 512

// readTexts calls use for each statement in a window, one at a time and in order. Reading texts needs
// no graph, so it runs beside use, on another processor.
func readTexts(log iter.Seq2[source.Statement, error], w Windows, use func(*logged)) error {
	free, full := make(chan *batch, batches), make(chan *batch, batches)
	for range batches {
		free <- &batch{}
	}
	var wg sync.WaitGroup
	defer wg.Wait()
	defer close(full)
	wg.Go(func() {
		for b := range full {
			for i := range b.statements {
				use(&b.statements[i])
			}
			b.statements, b.reads, b.predicates = b.statements[:0], b.reads[:0], b.predicates[:0]
			free <- b
		}
	})
	r, b := &reader{comments: map[string]redshiftquirks.Comment{}}, <-free
	for s, err := range log {
		if err != nil {
			return err
		}
		if !w.Views.Contains(s.Start) && !w.Tables.Contains(s.Start) {
			continue
		}
		if r.add(b, &s); len(b.statements) == batchSize {
			full <- b
			b = <-free
		}
	}
	full <- b
	return nil
}

type reader struct {
	memo     sqltext.Memo
	comments map[string]redshiftquirks.Comment
}

func (r *reader) add(b *batch, s *source.Statement) {
	b.statements = append(b.statements, logged{*s, *r.memo.Summarize(s.Text), r.commentOf(s.Text)})
	text, reads, predicates := &b.statements[len(b.statements)-1].text, len(b.reads), len(b.predicates)
	b.reads, b.predicates = append(b.reads, text.Reads...), append(b.predicates, text.Predicates...)
	text.Reads, text.Predicates = b.reads[reads:], b.predicates[predicates:]
}

// maxComments bounds the memo of dbt's comments, which each run repeats.
const maxComments = 20_000

func (r *reader) commentOf(text string) redshiftquirks.Comment {
	if end := strings.Index(text, "*/"); end > 0 && end < 512 && strings.HasPrefix(text, "/*") {
		lead := text[:end+2]
		if c, ok := r.comments[lead]; ok {
			return c
		}
		if c, ok := redshiftquirks.ParseComment(lead); ok {
			if len(r.comments) < maxComments {
				r.comments[strings.Clone(lead)] = c
			}
			return c
		}
	}
	c, _ := redshiftquirks.ParseComment(text)
	return c
}
