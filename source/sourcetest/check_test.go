package sourcetest

import (
	"context"
	"iter"
	"strings"
	"testing"

	"github.com/matadvisor/matadvisor/source"
)

type statements = iter.Seq2[source.Statement, error]

type broken struct {
	*source.Memory
	statements func(context.Context, *source.Memory, source.Window) statements
}

func (b broken) Statements(ctx context.Context, w source.Window) statements {
	return b.statements(ctx, b.Memory, w)
}

func TestCheckPassesASoundSourceAndFailsBrokenOnes(t *testing.T) {
	sources := func() (source.Sources, *source.Memory) {
		s, err := Warehouse{Days: 3, Models: []Model{{Name: "t", Rows: 10, ReadsPerDay: 2}}}.Sources()
		if err != nil {
			t.Fatal(err)
		}
		return s, s.QueryLog.(*source.Memory)
	}
	if s, _ := sources(); Check(t.Context(), s) != nil {
		t.Fatal(Check(t.Context(), s))
	}
	for want, damage := range map[string]func(*source.Memory){
		"twice": func(m *source.Memory) { m.Log = append(m.Log, m.Log[0]) }, "padded": func(m *source.Memory) { m.Log[0].Status = "success  " },
		"not folded": func(m *source.Memory) { m.Catalog.Tables[0].Relation.Name = "T" }, "cycle": func(m *source.Memory) { m.DBT.Nodes[0].Parents = []source.NodeID{m.DBT.Nodes[0].ID} },
		"billing period": func(m *source.Memory) { m.Billing = make([]source.BillingPeriod, 1) },
	} {
		s, m := sources()
		damage(m)
		if err := Check(t.Context(), s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	for want, read := range map[string]func(context.Context, *source.Memory, source.Window) statements{
		"outside the window": func(ctx context.Context, m *source.Memory, _ source.Window) statements {
			return m.Statements(ctx, source.Window{})
		},
		"cancelled": func(_ context.Context, m *source.Memory, w source.Window) statements {
			return m.Statements(t.Context(), w)
		},
		"do not reuse its memory": func(ctx context.Context, m *source.Memory, w source.Window) statements {
			return func(yield func(source.Statement, error) bool) {
				var buffer []source.Segment
				for s, err := range m.Statements(ctx, w) {
					buffer = append(buffer[:0], s.Segments...)
					s.Segments = buffer
					if !yield(s, err) {
						return
					}
				}
			}
		},
		"second reading": func(ctx context.Context, m *source.Memory, w source.Window) statements {
			m.Log[0].Elapsed++
			return m.Statements(ctx, w)
		},
	} {
		_, m := sources()
		if err := Check(t.Context(), source.Sources{QueryLog: broken{m, read}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}
