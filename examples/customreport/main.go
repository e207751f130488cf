// Customreport prints a report of its own: the views to materialize, the most wasteful tables, and the
// configs that are ready.
//
//	go run ./examples/customreport MANIFEST EXPORT_DIR
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source/dbt"
	"github.com/matadvisor/matadvisor/source/export"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: customreport MANIFEST EXPORT_DIR")
	}
	sources := export.New(os.DirFS(os.Args[2]), export.Options{}).Sources()
	sources.Manifest = dbt.New(os.DirFS(filepath.Dir(os.Args[1])), filepath.Base(os.Args[1]))
	report, err := matadvisor.Analyze(context.Background(), sources, matadvisor.DefaultConfig())
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("Views to materialize")
	for _, a := range report.Plan.Actions {
		if a.Kind == plan.ViewToTable {
			fmt.Printf("  %q saves %.0f s a day\n", a.Name, a.Seconds)
		}
	}
	fmt.Println("Most wasteful tables")
	for _, t := range report.Tables[:min(len(report.Tables), 3)] {
		fmt.Printf("  %q: %s\n", t.Name, t.Reason)
	}
	fmt.Println("Configs that are ready")
	for _, c := range report.Configs {
		if c.Readiness == incremental.Ready {
			fmt.Printf("  %q: %s on %q\n", c.Name, c.Strategy, c.Columns)
		}
	}
}
