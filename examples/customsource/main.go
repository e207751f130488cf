// Customsource implements source.QueryLog over records of its own, checks it, and analyses it.
package main

import (
	"context"
	"fmt"
	"iter"
	"log"
	"time"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/sourcetest"
)

var orders = source.ParseRelation("dw.raw.orders")

// dashboard is the log of a dashboard that refreshes at these times, in order.
type dashboard []time.Time

func (d dashboard) Coverage(context.Context) (source.Coverage, error) {
	return source.Coverage{First: d[0], Last: d[len(d)-1]}, nil
}

func (d dashboard) Statements(ctx context.Context, w source.Window) iter.Seq2[source.Statement, error] {
	return func(yield func(source.Statement, error) bool) {
		for i, at := range d {
			s := source.Statement{
				QueryID: int64(i), Database: "dw", Type: source.Select, Status: source.Success, Start: at, Elapsed: time.Minute,
				Text: "select * from reports.revenue",
				Segments: []source.Segment{{Duration: time.Minute, Steps: []source.Step{
					{Kind: source.ScanStep, Relation: orders, RowsIn: 1e9, RowsOut: 1e9, Bytes: 16e9},
					{Kind: "aggregate", RowsIn: 1e9, RowsOut: 365},
				}}},
			}
			if err := ctx.Err(); (err != nil || w.Contains(at)) && (!yield(s, err) || err != nil) {
				return
			}
		}
	}
}

func main() {
	var refreshes dashboard
	for hour := range 7 * 24 {
		refreshes = append(refreshes, time.Date(2026, 1, 1, hour, 0, 0, 0, time.UTC))
	}
	project := &source.Memory{DBT: source.Project{Nodes: []source.Node{
		{ID: "source.shop.orders", Kind: source.Source, Name: "orders", Relation: orders},
		{
			ID: "model.shop.revenue", Name: "revenue", Relation: source.ParseRelation("dw.reports.revenue"), Materialized: source.AsView,
			Parents: []source.NodeID{"source.shop.orders"}, SQL: "select day, sum(amount) as amount from raw.orders group by 1",
		},
	}}}
	ctx, sources := context.Background(), source.Sources{Manifest: project, QueryLog: refreshes}
	if err := sourcetest.Check(ctx, sources); err != nil {
		log.Fatal(err)
	}
	report, err := matadvisor.Analyze(ctx, sources, matadvisor.DefaultConfig())
	if err != nil {
		log.Fatal(err)
	}
	for _, a := range report.Plan.Actions {
		fmt.Println(a.Name, a.Kind)
	}
}
