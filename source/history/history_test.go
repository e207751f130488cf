package history

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/matadvisor/matadvisor/source"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

const perDay = 200

func days(from, to int) *source.Memory {
	m := &source.Memory{Warehouse: "w"}
	for i := from * perDay; i < to*perDay; i++ {
		at := epoch.Add(time.Duration(i) * 24 * time.Hour / perDay)
		// Query ids come round again.
		m.Log = append(m.Log, source.Statement{QueryID: int64(i % 300), Start: at, Status: source.Success, Database: "dw", Text: "select 1"})
		m.Billing = append(m.Billing, source.BillingPeriod{Start: at, End: at.Add(time.Minute), Charged: 60})
	}
	return m
}

func TestMain(m *testing.M) {
	if dir := os.Getenv("HISTORY_TEST_COLLECT"); dir != "" {
		fmt.Println("starting")
		if _, err := Open(dir).Collect(context.Background(), days(2, 12).Sources(), Options{}); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	os.Exit(m.Run())
}

func collect(t *testing.T, h *History, m *source.Memory, options Options) Result {
	t.Helper()
	r, err := h.Collect(t.Context(), m.Sources(), options)
	if err != nil {
		t.Error(err)
	}
	return r
}

func read(t *testing.T, h *History) (all []source.Statement) {
	t.Helper()
	seen := map[source.StatementKey]bool{}
	for s, err := range h.Statements(t.Context(), source.Window{}) {
		if err != nil || seen[s.Key()] {
			t.Fatalf("%v: %+v", err, s)
		}
		all, seen[s.Key()] = append(all, s), true
	}
	return all
}

func holds(t *testing.T, h *History, dayCount int) {
	t.Helper()
	bill, err := h.Bill(t.Context(), source.Window{})
	c, _ := h.Coverage(t.Context())
	if n, want := len(read(t, h)), dayCount*perDay; n != want || len(bill.Periods) != want || c.Statements != int64(want) || err != nil {
		t.Fatalf("%d statements (%d by coverage) and %d periods, want %d: %v", n, c.Statements, len(bill.Periods), want, err)
	}
}

func collector(t *testing.T, dir string, prefix ...string) *exec.Cmd {
	args := append(prefix, os.Args[0])
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Env = append(os.Environ(), "HISTORY_TEST_COLLECT="+dir)
	return cmd
}

func TestAKilledCollectorLosesNothing(t *testing.T) {
	random, began := rand.New(rand.NewPCG(1, 2)), time.Now()
	collect(t, Open(t.TempDir()), days(2, 12), Options{})
	whole := time.Since(began)
	for range 12 {
		h := Open(t.TempDir())
		collect(t, h, days(0, 3), Options{})
		cmd := collector(t, h.dir)
		out, _ := cmd.StdoutPipe()
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		_, _ = out.Read(make([]byte, 1))
		time.Sleep(time.Duration(random.Int64N(int64(whole))))
		_, _ = cmd.Process.Kill(), cmd.Wait()
		if n := len(read(t, h)); n != 3*perDay && n != 12*perDay {
			t.Fatalf("after the kill %d statements are visible", n)
		}
		collect(t, h, days(2, 12), Options{})
		holds(t, h, 12)
	}
}

func TestAFailedWriteLosesNothing(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs ulimit")
	}
	h := Open(t.TempDir())
	collect(t, h, days(0, 3), Options{})
	if out, err := collector(t, h.dir, "sh", "-c", `ulimit -f 1; exec "$0"`).CombinedOutput(); err == nil || !strings.Contains(string(out), "too large") {
		t.Fatalf("%v: %s", err, out)
	}
	holds(t, h, 3)
	collect(t, h, days(2, 12), Options{})
	holds(t, h, 12)
}

func TestCollectorsAtOnce(t *testing.T) {
	h := Open(t.TempDir())
	var wg sync.WaitGroup
	for i := range 4 {
		wg.Go(func() { collect(t, h, days(i, i+3), Options{}) })
	}
	if out, err := collector(t, h.dir).CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
	wg.Wait()
	holds(t, h, 12)
}

func TestGapsBackfillAndPruning(t *testing.T) {
	h := Open(t.TempDir())
	if r := collect(t, h, days(0, 3), Options{Now: epoch.AddDate(0, 1, 0)}); r.Warnings[0].Code != source.NewHistory || r.Warnings[1].Code != source.StaleLog {
		t.Errorf("%+v", r)
	}
	if r := collect(t, h, days(8, 10), Options{}); r.Warnings[0].Code != source.LogGap || int(r.Coverage.Days(source.Window{})+0.5) != 5 {
		t.Errorf("%+v", r)
	}
	if r := collect(t, h, days(2, 9), Options{}); len(r.Coverage.Gaps) != 0 || r.Added != 5*perDay {
		t.Errorf("%+v", r)
	}
	if r := collect(t, h, days(9, 10), Options{KeepDays: 3}); r.Added+r.Replaced != 0 {
		t.Errorf("%+v", r)
	}
	holds(t, h, 4)
	if err := os.Remove(h.path("statements", "2026-01-08.jsonl.gz")); err != nil {
		t.Fatal(err)
	}
	if _, err := h.Coverage(t.Context()); err == nil {
		t.Error("a lost day file went unnoticed")
	}
}

func TestAFinalRowReplacesARunningOneAndTextIsMasked(t *testing.T) {
	h, m := Open(filepath.Join(t.TempDir(), "new")), days(0, 5)
	s := &m.Log[0]
	s.Status, s.Elapsed = source.Running, time.Hour
	collect(t, h, m, Options{})
	s.Status, s.Elapsed, s.Start, s.Error = source.Failed, time.Minute, s.Start.Add(300*time.Microsecond), "Invalid email ann@example.com"
	s.Text = `/* {"app": "dbt", "node_id": "model.a.b", "target_name": "prod", "user": "ann"} */ select a -- for ann` + "\nfrom s.t where id = 4711 and mail = 'ann@exa"
	r := collect(t, h, m, Options{})
	got := read(t, h)[perDay-1]
	if want := `/* {"app":"dbt","target_name":"prod","node_id":"model.a.b"} */` + "\nselect from s.t"; r.Replaced != 1 || got.Status != source.Failed || got.Text != want || got.Error != "?" {
		t.Errorf("%+v\n%+v", r, got)
	}
	_ = filepath.WalkDir(h.dir, func(name string, d fs.DirEntry, _ error) error {
		if info, _ := d.Info(); info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
			t.Errorf("%s is %s", name, info.Mode())
		}
		return nil
	})
}

func TestAnotherWarehouseIsRefused(t *testing.T) {
	h := Open(t.TempDir())
	collect(t, h, days(0, 3), Options{})
	for name, change := range map[string]func(*source.Memory, *source.Statement){
		"by name":     func(m *source.Memory, _ *source.Statement) { m.Warehouse = "other" },
		"by database": func(m *source.Memory, s *source.Statement) { m.Warehouse, s.Database = "", "other" },
		"by its rows": func(m *source.Memory, s *source.Statement) { m.Warehouse, s.QueryID = "", s.QueryID+1000 },
	} {
		m := days(1, 5)
		for i := range m.Log {
			change(m, &m.Log[i])
		}
		if _, err := h.Collect(t.Context(), m.Sources(), Options{}); err == nil || !strings.Contains(err.Error(), "another warehouse") {
			t.Errorf("%s: %v", name, err)
		}
	}
	holds(t, h, 3)
}

func TestADayFileThatLostRowsIsRefusedUntilTheyAreCollectedAgain(t *testing.T) {
	h, half := Open(t.TempDir()), days(0, 1)
	half.Log = half.Log[:perDay/2]
	collect(t, h, half, Options{})
	name := h.path(dayFile(statementsDir, dayOf(epoch)))
	stale, err := os.ReadFile(name)
	collect(t, h, days(0, 1), Options{})
	if err := errors.Join(err, os.WriteFile(name, stale, 0o600)); err != nil {
		t.Fatal(err)
	}
	var readErr error
	for _, readErr = range h.Statements(t.Context(), source.Window{}) {
		continue
	}
	if readErr == nil || !strings.Contains(readErr.Error(), "has 100 statements, and history.json counts 200") {
		t.Error(readErr)
	}
	collect(t, h, days(0, 1), Options{})
	holds(t, h, 1)
}

// The folder was written in format version 1, and must open in every later release.
func TestVersion1Opens(t *testing.T) {
	h := Open(filepath.Join(t.TempDir(), "copy"))
	if err := os.CopyFS(h.dir, os.DirFS("testdata/v1")); err != nil {
		t.Fatal(err)
	}
	all := read(t, h)
	inv, err := h.Inventory(t.Context())
	counts, _ := h.Counts(t.Context())
	bill, _ := h.Bill(t.Context(), source.Window{})
	if err != nil || len(all) != 1 || all[0].Segments[0].Steps[0] != (source.Step{Kind: "scan", Relation: source.ParseRelation("dw.s.t"), RowsIn: 9, RowsOut: 5, Bytes: 40}) ||
		all[0].Elapsed != 2*time.Second || *inv.Tables[0].Bytes != 7<<20 || !counts.Keys[0].Unique() || bill.Periods[0].Charged != 480 {
		t.Fatalf("%v: %+v %+v %+v %+v", err, all, inv, counts, bill)
	}
	for _, save := range []struct {
		day  int
		text string
	}{{1, "first"}, {2, "second"}, {2, "again"}} {
		if err := h.SaveReport(t.Context(), epoch.AddDate(0, 0, save.day), []byte(save.text)); err != nil {
			t.Fatal(err)
		}
	}
	for day, want := range []string{"", "", "first", "again"} {
		if got, err := h.ReportBefore(epoch.AddDate(0, 0, day)); string(got) != want || err != nil {
			t.Errorf("before day %d: %q, %v", day, got, err)
		}
	}
}
