package main

import (
	"context"
	"embed"
	"io/fs"
	"testing/fstest"

	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/source"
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

func (c *call) openSample() (source.Sources, error) {
	d, exists := demos[c.sample]
	if !exists {
		return source.Sources{}, wrongCall("--sample is saas or shop")
	}
	files, err := fs.Sub(embedded, d.folder+"/export")
	if err != nil {
		return source.Sources{}, err
	}
	s := export.New(files, export.Options{}).Sources()
	s.Manifest = dbt.New(embedded, d.folder+"/target/manifest.json.gz")
	if c.config.Price == (cost.Price{}) {
		c.config.Price = d.price
	}
	return s, nil
}

func (c *call) demo(ctx context.Context) error {
	s, err := c.openSample()
	if err != nil {
		return err
	}
	c.note("%s\nFor one model's page, run: matadvisor demo MODEL. The other verbs read it with --sample %s.\n", demos[c.sample].about, c.sample)
	return c.report(ctx, s, c.writeReport)
}

// filesOf gives a sample's files as its manifest has them.
func filesOf(project *source.Project) fs.FS {
	files := fstest.MapFS{"dbt_project.yml": {Data: []byte("name: " + project.Name + "\n")}}
	for _, n := range project.Nodes {
		if n.Kind == source.Model {
			files[n.Path] = &fstest.MapFile{Data: []byte(n.Template + "\n")}
		}
	}
	return files
}
