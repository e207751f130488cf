package main

import (
	"context"
	"embed"
	"io/fs"

	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/source/dbt"
	"github.com/matadvisor/matadvisor/source/export"
)

//go:embed sample recording
var embedded embed.FS

// demo is a made-up project that real dbt ran on PostgreSQL, with its log written in the form of Redshift's system views.
type demo struct {
	folder, about string
	price         cost.Price
}

var demos = map[string]demo{
	"saas": {
		folder: "recording",
		about: "This is a recording of a made-up software service: nine days of real dbt runs on PostgreSQL, scaled up and written as Redshift's views. " +
			"Three models were changed on the eighth day. Its queues, bill and price are made up.",
		price: cost.Price{RPU: 0.375},
	},
	"shop": {
		folder: "sample",
		about:  "This is a sample: a made-up shop that dbt built on PostgreSQL, scaled up and written as Redshift's views.",
	},
}

func (c *call) demo(ctx context.Context) error {
	d, exists := demos[c.sample]
	if !exists {
		return wrongCall("--sample is saas or shop")
	}
	files, err := fs.Sub(embedded, d.folder+"/export")
	if err != nil {
		return err
	}
	s := export.New(files, export.Options{}).Sources()
	s.Manifest = dbt.New(embedded, d.folder+"/target/manifest.json.gz")
	if c.config.Price == (cost.Price{}) {
		c.config.Price = d.price
	}
	c.note("%s\nFor one model's page, run: matadvisor demo MODEL\n", d.about)
	return c.report(ctx, s, c.writeReport)
}
