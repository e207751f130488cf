package acceptance_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/pgtest"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/dataapi"
	"github.com/matadvisor/matadvisor/source/export"
	"github.com/matadvisor/matadvisor/source/history"
	"github.com/matadvisor/matadvisor/source/redshift"
	"github.com/matadvisor/matadvisor/source/sourcetest"
)

// lacking matches what Redshift lacks, or cannot run beside its compute nodes.
var lacking = regexp.MustCompile(`(?i)\b(generate_series|string_agg|array_agg|now\(|current_timestamp|current_schema|has_\w+_privilege|deferrable|distinct on|filter \(|lateral|to stdout|is (not )?distinct from|concat_ws|row\(|select \*|default_transaction_read_only)|^with\b`)

// auditor holds each statement that the live source sends to the rules of Redshift.
type auditor struct {
	slog.Handler
	t *testing.T
}

func (auditor) Enabled(context.Context, slog.Level) bool { return true }

func (a auditor) Handle(_ context.Context, r slog.Record) error {
	r.Attrs(func(attr slog.Attr) bool {
		sql := regexp.MustCompile(`(?s)from \(\n.*?\n\) as src`).ReplaceAllString(attr.Value.String(), "") // the model's own SQL
		mixed := regexp.MustCompile(`from (pg_|information_schema)`).MatchString(sql) && regexp.MustCompile(`from (sys|svv)_`).MatchString(sql)
		if attr.Key == "sql" && (lacking.MatchString(sql) || mixed) {
			a.t.Errorf("Redshift would refuse %q in:\n%s", lacking.FindString(sql), sql)
		}
		return true
	})
	return nil
}

func shopDatabase(t *testing.T) (*pgtest.DB, redshift.Options) {
	db := pgtest.New(t, "analytics")
	db.LoadExport(sample + "/export")
	db.Exec("drop table sys_applied_masking_policy_log") // the sample has no export of it
	db.Exec(string(must(os.ReadFile(answers + "/sources.sql"))))
	return db, redshift.Options{Logger: slog.New(auditor{slog.DiscardHandler, t})}
}

func throughAPI(db *pgtest.DB, options redshift.Options) *dataapi.Source {
	config := aws.Config{Region: "us-east-1", BaseEndpoint: &db.DataAPI().URL, Credentials: credentials.NewStaticCredentialsProvider("id", "key", "")}
	return must(dataapi.New(config, dataapi.Options{Workgroup: "w", Database: "analytics", Logger: options.Logger}))
}

func sameAdvice(t *testing.T, what string, want *matadvisor.Report, s source.Sources) {
	t.Helper()
	s.Manifest = shop().Manifest
	got := analyze(s)
	// A history masks literals, so it cannot show that a variable stayed the same. That bears on one rejected change.
	same(t, what, []any{want.Views, want.Tables, want.Configs, want.Plan, want.Cost, want.Findings}, []any{got.Views, got.Tables, got.Configs, got.Plan, got.Cost, got.Findings},
		cmpopts.IgnoreSliceElements(func(a plan.Action) bool { return a.Name == "fct_recent_events" }))
}

func TestEverySourceGivesTheSameAdvice(t *testing.T) {
	db, options := shopDatabase(t)
	live, want := must(redshift.Open(db.DSN, options)), analyze(shop("key_counts"))
	defer live.Close()
	sameAdvice(t, "live", want, live.Sources())

	sameAdvice(t, "the Data API", want, throughAPI(db, options).Sources())

	printed := t.TempDir()
	for _, q := range redshift.ExportQueries("") {
		if strings.Contains(q.File, "masking") {
			continue
		}
		f := must(os.Create(filepath.Join(printed, q.File)))
		must(db.Conn.PgConn().CopyTo(t.Context(), f, "copy ("+strings.TrimSuffix(q.SQL, ";")+") to stdout csv header"))
		check(t, f.Close())
	}
	sameAdvice(t, "the printed SQL's files", want, export.New(os.DirFS(printed), export.Options{}).Sources())

	h := history.Open(t.TempDir())
	db.Exec("alter table sys_query_history rename to everything")
	for _, day := range []int{1, 5, 8} {
		db.Exec(fmt.Sprintf("create or replace view sys_query_history as select * from everything where start_time >= '2026-12-%02d' and start_time < '2026-12-%02d'", day, day+7))
		must(h.Collect(t.Context(), live.Sources(), history.Options{}))
	}
	sameAdvice(t, "a history of three slices", want, h.Sources())
	if testing.Short() {
		return
	}
	for name, s := range map[string]source.Sources{"export": shop(), "live": live.Sources(), "history": h.Sources()} {
		if err := sourcetest.Check(t.Context(), s); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	nightly := exec.CommandContext(t.Context(), "go", "run", "./examples/nightly", sample+"/target/manifest.json.gz", t.TempDir(), sample+"/target/manifest.json.gz")
	nightly.Env = append(os.Environ(), "MATADVISOR_DSN="+db.DSN)
	if out, err := nightly.CombinedOutput(); err != nil || !strings.Contains(string(out), "| rpt_daily_revenue |") || !strings.Contains(string(out), "changes no model") {
		t.Errorf("nightly: %v\n%s", err, out)
	}
}

func TestProbesAndRehearsalsOnTheShop(t *testing.T) {
	db, options := shopDatabase(t)
	s := shop("key_counts", "run_results")
	c := priced()
	e := must(matadvisor.Load(t.Context(), s, c))
	for _, n := range e.Graph.Nodes() {
		if kind := map[bool]string{true: "view", false: "table"}[n.Inlined()]; n.Is(source.AsView) || n.Is(source.AsTable) && strings.HasPrefix(n.Name, "fct_") && n.Name != "fct_referrals" {
			db.Exec(fmt.Sprintf("create schema if not exists %s; create %s %s as %s", n.Relation.Schema, kind, redshiftquirks.QuoteName(n.Relation.Schema, n.Relation.Name), n.SQL))
		}
	}
	db.Exec("create table prod_marts.bridge_order_products as select distinct order_id, product_id, 'x' as pair_hash from raw.order_lines")
	counts := t.TempDir()
	f := must(os.Create(filepath.Join(counts, "key_counts.csv")))
	c.ExcludeModels = []string{"fct_referrals", "dim_customers", "agg_category_sales", "fct_line_ranks", "fct_page_views"}
	c.Probes.MaxStatements = 8
	must(db.Conn.PgConn().CopyTo(t.Context(), f, "copy ("+strings.TrimSuffix(must(matadvisor.KeyCountsSQL(t.Context(), e, c)), ";\n")+") to stdout csv header"))
	check(t, f.Close())
	offline := s
	offline.KeyCounts = export.New(os.DirFS(counts), export.Options{})

	db.Exec("select load('2026-12-01 06:00', '6 hours', 60, 90, 50)")
	db.Exec("drop table prod_marts.fct_recent_events cascade")
	pool := must(pgxpool.New(t.Context(), db.DSN))
	defer pool.Close()
	s.Warehouse, c.Rehearse, c.Probes.Concurrency, c.Probes.MaxRehearsals, c.ExcludeModels = redshift.FromPool(pool, options), true, 2, 3, c.ExcludeModels[1:]
	r := must(matadvisor.Analyze(t.Context(), s, c))
	s.Warehouse = throughAPI(db, options)
	same(t, "probes and rehearsals through the Data API", r.Configs, must(matadvisor.Analyze(t.Context(), s, c)).Configs)
	for name, report := range map[string]*matadvisor.Report{"live": r, "offline": analyze(offline)} {
		keys := map[string]string{}
		for _, row := range report.Configs {
			keys[row.Name] = strings.Join(row.Columns, ",")
		}
		same(t, name, []string{"event_id", "order_id", "order_id,line_number", "payment_id,attempt"}, []string{keys["fct_events"], keys["fct_orders"], keys["fct_order_lines"], keys["fct_payments"]})
	}
	matches := slices.ContainsFunc(r.Configs, func(c incremental.Recommendation) bool {
		return c.Rehearsal != nil && c.Rehearsal.Verdict == incremental.Same
	})
	same(t, "a table is missing, the cap is met, and a rehearsal matches", []bool{true, true, true}, []bool{r.Has(source.ProbeFailed), r.Has(source.RehearsalsSkipped), matches})
}

// TestSmoke only reads, and is the one test that can run on a real warehouse.
func TestSmoke(t *testing.T) {
	dsn := os.Getenv("MATADVISOR_TEST_DSN")
	if dsn == "" {
		t.Skip("set MATADVISOR_TEST_DSN to read a real warehouse")
	}
	live := must(redshift.Open(dsn, redshift.Options{Timeout: 5 * time.Minute}))
	defer live.Close()
	coverage, read := must(live.Coverage(t.Context())), 0
	for _, err := range live.Statements(t.Context(), source.Window{From: coverage.Last.Add(-time.Hour)}) {
		check(t, err)
		read++
	}
	if inventory := must(live.Inventory(t.Context())); read == 0 || len(inventory.Tables) == 0 {
		t.Errorf("read %d statements and %d tables: %v", read, len(inventory.Tables), inventory.Warnings)
	}
}
