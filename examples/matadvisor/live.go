package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/history"
	"github.com/matadvisor/matadvisor/source/redshift"
)

func (c *call) exportSQL(context.Context) (err error) {
	queries := redshift.ExportQueries(c.liveOptions.Schema)
	advice := "Save each result as CSV with a header, under the name above its query, all in one folder."
	if c.unload != (redshift.Unload{}) {
		c.unload.Schema = c.liveOptions.Schema
		queries, err = redshift.UnloadQueries(c.unload)
		if err != nil {
			return usageError{err}
		}
		advice = "Run the UNLOAD statements, and copy the S3 folder here. Save each other result in it as CSV with a header, under the name above its query."
	}
	var b strings.Builder
	for _, q := range queries {
		fmt.Fprintf(&b, "-- %s\n%s\n\n", q.File, q.SQL)
	}
	c.note("%s", advice)
	return c.print(b.String())
}

func (c *call) collect(ctx context.Context) (err error) {
	if c.history == "" || c.namesWarehouse() == (c.export != "") {
		return wrongCall("collect needs --history, and one of --dsn, --workgroup, --cluster and --export")
	}
	var from source.Sources
	if c.export != "" {
		from, err = c.openExport()
		c.collection.Reread = true // files cost nothing to read again, and may be fuller than the last ones
	} else {
		from, err = c.openWarehouse(ctx)
	}
	if err != nil {
		return err
	}
	c.collection.Now = time.Now()
	c.collection.Waiting = func() { c.note("waiting for another collector, which holds the lock on %s", c.history) }
	result, err := history.Open(c.history).Collect(ctx, from, c.collection)
	if err != nil {
		return err
	}
	for _, w := range result.Warnings {
		c.note("warning: %s: %s", w.Code, w.Message)
	}
	added := fmt.Sprintf("%d statements", result.Added)
	if result.Added == 1 {
		added = "1 statement"
	}
	return c.print(fmt.Sprintf("Added %s and replaced %d. The history holds %d, over %.1f covered days.\n",
		added, result.Replaced, result.Coverage.Statements, result.Coverage.Days(source.Window{})))
}

func (c *call) doctor(ctx context.Context) error {
	if err := c.connect(ctx); err != nil {
		return err
	}
	d, err := c.live.Diagnosis(ctx)
	if err != nil {
		return err
	}
	var b strings.Builder
	fmt.Fprintf(&b, "Connected as %s to %s.\n", d.User, map[redshiftquirks.Dialect]string{redshiftquirks.Redshift: "Redshift", redshiftquirks.PostgreSQL: "PostgreSQL"}[d.Dialect])
	for _, v := range d.Views {
		if v.Problem == "" {
			fmt.Fprintf(&b, "  ok      %s\n", v.View)
		} else {
			fmt.Fprintf(&b, "  cannot  %s: %s\n          Without it %s.\n", v.View, v.Problem, v.Lost)
		}
	}
	if d.OwnQueriesOnly {
		b.WriteString("The log shows one user at most, so this user seems to see only their own queries.\n")
	}
	if d.Grant != "" {
		fmt.Fprintf(&b, "Ask a superuser to run: %s\n", d.Grant)
	}
	if err := c.print(printable(b.String())); err != nil || d.Views[0].Problem == "" {
		return err
	}
	return errors.New("the query log cannot be read")
}

func (c *call) answer(text string, asJSON func(*json.Encoder) error) error {
	if c.format == "text" {
		return c.print(printable(text))
	}
	return c.emit(func(w io.Writer) error {
		enc := json.NewEncoder(w)
		enc.SetEscapeHTML(false)
		enc.SetIndent("", "  ")
		return asJSON(enc)
	})
}

func (c *call) probeTable(ctx context.Context) error {
	name := source.ParseRelation(c.table)
	if name.Schema == "" {
		return wrongCall("probe needs --table SCHEMA.NAME")
	}
	if err := c.connect(ctx); err != nil {
		return err
	}
	key, err := matadvisor.FindKey(ctx, c.live, name, c.config)
	if err != nil {
		return err
	}
	return c.answer(fmt.Sprintf("Key: %s\nEvidence: %s\n", cmp.Or(strings.Join(key.Columns, ", "), "none"), key.Evidence),
		func(enc *json.Encoder) error { return enc.Encode(key) })
}

func (c *call) rehearseModel(ctx context.Context) error {
	if len(c.models) != 1 || c.manifest == "" || !c.namesWarehouse() {
		return wrongCall("rehearse needs --dsn (or --workgroup or --cluster), --manifest and one --model")
	}
	s, err := c.sources(ctx)
	if err != nil {
		return err
	}
	if c.export == "" && c.history == "" { // a rehearsal does not need the live log
		s = source.Sources{Manifest: s.Manifest}
	}
	e, err := matadvisor.Load(ctx, s, c.config)
	if err != nil {
		return err
	}
	r, err := matadvisor.Rehearse(ctx, c.live, e, c.config, c.models[0])
	if err != nil {
		return err
	}
	text := fmt.Sprintf("Verdict: %s\n%s\nReadiness: %s\n", r.Rehearsal.Verdict, r.Rehearsal.Reason, r.Readiness)
	for _, h := range r.Hazards {
		text += fmt.Sprintf("  %s (%s): %s %s\n", h.Code, h.Severity, h.Message, h.Remedy)
	}
	return c.answer(text+*cmp.Or(r.Template, new("")), func(enc *json.Encoder) error {
		return enc.Encode(struct {
			*incremental.Rehearsal
			incremental.Key
			Model     source.NodeID         `json:"dbt_model"`
			Readiness incremental.Readiness `json:"readiness"`
			Hazards   []incremental.Hazard  `json:"hazards"`
			Premises  []incremental.Premise `json:"premises"`
			Template  *string               `json:"dbt_config_template"`
		}{r.Rehearsal, r.Key, r.ID, r.Readiness, r.Hazards, r.Premises, r.Template})
	})
}
