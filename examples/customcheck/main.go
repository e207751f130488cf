// Customcheck adds a rule of its own to the checks, and switches one of ours off.
//
//	go run ./examples/customcheck MANIFEST
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/redshiftquirks/check"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/dbt"
)

var deepViews = check.Rule{
	Code: "deep_views", Severity: check.Info, Doc: "A table computes more than four views at each build.",
	Check: func(in *check.Input) (findings []check.Finding) {
		for _, n := range in.Graph.Nodes() {
			if views := in.Graph.InlinedAncestors(n.ID); n.Is(source.AsTable) && len(views) > 4 {
				findings = append(findings, check.Finding{Model: n.ID, Relation: n.Relation, Message: fmt.Sprintf("It computes %d views.", len(views)), Fix: "Store one of them."})
			}
		}
		return findings
	},
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: customcheck MANIFEST")
	}
	config := matadvisor.DefaultConfig()
	config.Checks.Rules = append(config.Checks.Rules, deepViews)
	config.Checks.Off = []source.Code{"bound_view_on_source"}
	manifest := dbt.New(os.DirFS(filepath.Dir(os.Args[1])), filepath.Base(os.Args[1]))
	report, err := matadvisor.Analyze(context.Background(), source.Sources{Manifest: manifest}, config)
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range report.Findings {
		fmt.Printf("%s %q: %q\n", f.Code, f.Model, f.Message)
	}
}
