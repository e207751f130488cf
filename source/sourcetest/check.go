// Package sourcetest helps to test sources and advice: [Check] holds any source to the interfaces'
// contract, [Warehouse] describes a small warehouse in a few lines, and [Expect] and [Golden] compare results.
package sourcetest

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/source"
)

// Check tests each source that is set, and returns every kind of fault that it finds. It reads the
// log several times and holds it in memory, so give it a small one that does not change.
func Check(ctx context.Context, s source.Sources) error {
	c := &checker{seen: map[string]bool{}}
	if s.Manifest != nil {
		if p, err := s.Manifest.Project(ctx); c.ok("Project", err) {
			c.project(p)
		}
	}
	if s.Catalog != nil {
		if inv, err := s.Catalog.Inventory(ctx); c.ok("Inventory", err) {
			c.inventory(inv)
		}
	}
	if s.QueryLog != nil {
		c.log(ctx, s.QueryLog)
	}
	if s.Billing != nil {
		c.billing(ctx, s.Billing)
	}
	if s.KeyCounts != nil {
		counts, err := s.KeyCounts.Counts(ctx)
		c.ok("Counts", err)
		for _, k := range counts.Keys {
			c.name(k.Relation)
			c.require(len(k.Columns) > 0 && k.Distinct <= k.Rows && k.Nulls <= k.Rows, "a key count of %s is not exact, or has no columns", k.Relation)
		}
	}
	return errors.Join(c.faults...)
}

type checker struct {
	faults []error
	seen   map[string]bool
}

func (c *checker) require(holds bool, format string, args ...any) {
	if !holds && !c.seen[format] {
		c.seen[format], c.faults = true, append(c.faults, fmt.Errorf(format, args...))
	}
}

func (c *checker) ok(method string, err error) bool {
	if err != nil {
		c.faults = append(c.faults, fmt.Errorf("%s: %w", method, err))
	}
	return err == nil
}

func folded(s string) bool { return s == strings.ToLower(strings.TrimSpace(s)) }

func (c *checker) name(r source.Relation) {
	c.require(folded(r.Database) && folded(r.Schema) && folded(r.Name), "the name %q is not folded: use source.NewRelation", r)
}

func (c *checker) project(p *source.Project) {
	if _, err := lineage.NewGraph(p, nil); !c.ok("Project", err) {
		return
	}
	for _, n := range p.Nodes {
		c.name(n.Relation)
		c.require(n.ID != "" && n.Name != "" && (n.Kind != source.Model || n.Materialized != ""), "the node %q lacks an id, a name or a materialization", n.ID)
	}
}

func (c *checker) inventory(inv *source.Inventory) {
	if c.require(inv != nil, "Inventory returned nil without an error"); inv == nil {
		return
	}
	seen := map[source.Relation]bool{}
	for _, t := range inv.Tables {
		c.name(t.Relation)
		c.require(!seen[t.Relation], "the inventory lists %s twice", t.Relation)
		seen[t.Relation] = true
	}
}

func (c *checker) read(ctx context.Context, log source.QueryLog, w source.Window) map[source.StatementKey]source.Statement {
	all := map[source.StatementKey]source.Statement{}
	var kept, copies []source.Statement
	for s, err := range log.Statements(ctx, w) {
		if !c.ok("Statements", err) {
			break
		}
		_, repeated := all[s.Key()]
		c.require(!repeated, "statement %d is yielded twice", s.QueryID)
		c.require(w.Contains(s.Start), "statement %d is outside the window asked for", s.QueryID)
		kept, copies = append(kept, s), append(copies, deepCopy(s))
		all[s.Key()] = copies[len(copies)-1]
	}
	c.require(reflect.DeepEqual(kept, copies), "a statement changes after it is yielded: the consumer may keep it, so do not reuse its memory")
	return all
}

func deepCopy(s source.Statement) source.Statement {
	s.Text, s.Segments = strings.Clone(s.Text), slices.Clone(s.Segments)
	for i := range s.Segments {
		s.Segments[i].Steps = slices.Clone(s.Segments[i].Steps)
	}
	return s
}

func (c *checker) statement(s source.Statement) {
	c.require(folded(string(s.Status)) && s.Status != "" && string(s.Type) == strings.ToUpper(strings.TrimSpace(string(s.Type))) && folded(s.Database),
		"statement %d has a padded, empty or unfolded status, type or database", s.QueryID)
	c.require(s.Elapsed >= 0 && !s.Start.IsZero(), "statement %d has no start, or a negative duration", s.QueryID)
	for _, segment := range s.Segments {
		for _, step := range segment.Steps {
			c.name(step.Relation)
			c.require(folded(string(step.Kind)) && min(step.RowsIn, step.RowsOut, step.Bytes) >= 0, "statement %d has a step with an unfolded kind or a negative count", s.QueryID)
		}
	}
}

func (c *checker) log(ctx context.Context, log source.QueryLog) {
	coverage, err := log.Coverage(ctx)
	c.ok("Coverage", err)
	all := c.read(ctx, log, source.Window{})
	var last, middle time.Time
	for _, s := range all {
		c.statement(s)
		c.require(!s.Start.Before(coverage.First), "statement %d is before the coverage's first", s.QueryID)
		if s.Start.After(last) {
			last = s.Start
		}
		if s.Start.After(middle) && s.Start.Sub(coverage.First) <= coverage.Last.Sub(s.Start) {
			middle = s.Start
		}
	}
	c.require(coverage.Last.Equal(last), "the coverage ends at %s, but the newest statement starts at %s", coverage.Last, last)
	c.require(cmp.Equal(all, c.read(ctx, log, source.Window{})), "a second reading gives other statements")
	if len(all) == 0 {
		return
	}
	halves := len(c.read(ctx, log, source.Window{To: middle})) + len(c.read(ctx, log, source.Window{From: middle}))
	c.require(middle.IsZero() || halves == len(all), "two adjoining windows give %d statements, and the whole %d: a window excludes From and includes To", halves, len(all))
	calls := 0
	log.Statements(ctx, source.Window{})(func(source.Statement, error) bool { calls++; return false })
	c.require(calls == 1, "Statements goes on after its consumer has stopped")
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	for _, err = range log.Statements(cancelled, source.Window{}) {
		if err != nil {
			break
		}
	}
	c.require(errors.Is(err, context.Canceled), "Statements does not report a cancelled context")
}

func (c *checker) billing(ctx context.Context, b source.Billing) {
	bill, err := b.Bill(ctx, source.Window{})
	c.ok("Bill", err)
	starts := map[int64]bool{}
	for _, p := range bill.Periods {
		c.require(p.End.After(p.Start) && p.Used >= 0 && p.Charged >= 0 && !starts[p.Start.UnixMilli()], "the billing period of %s is repeated, empty or negative", p.Start)
		starts[p.Start.UnixMilli()] = true
	}
}
