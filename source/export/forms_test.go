package export

import (
	"archive/zip"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"

	"github.com/matadvisor/matadvisor/source"
)

func zipped(contents files) string {
	var b bytes.Buffer
	z := zip.NewWriter(&b)
	for name, text := range contents {
		w, _ := z.Create(name)
		_, _ = w.Write([]byte(text))
	}
	_ = z.Close()
	return b.String()
}

const small = "user_id,query_id,start_time,status,query_type,elapsed_time,queue_time\n" +
	"100,7,2026-01-02 03:04:05.25,success,SELECT,12,\n101,8,2026-01-03 00:00:00,failed,SELECT,5,3\n"

func readsAsSmall(t *testing.T, name string, contents files) {
	t.Helper()
	want, _ := read(t, files{".csv": small})
	if got, err := read(t, contents); err != nil || len(want) != 2 || !cmp.Equal(want, got) {
		t.Errorf("%s: %v\n%s", name, err, cmp.Diff(want, got))
	}
}

func TestTheJSONThatToolsSave(t *testing.T) {
	const (
		names    = `["user_id","query_id","start_time","status","query_type","elapsed_time","queue_time"]`
		metadata = `"ColumnMetadata":[{"name":"user_id"},{"name":"query_id"},{"name":"start_time"},{"name":"status"},{"name":"query_type"},{"name":"elapsed_time"},{"name":"queue_time"}]`
		one      = `{"user_id":100,"query_id":7,"start_time":1767323045250,"status":"success","query_type":"SELECT","elapsed_time":12,"queue_time":null}`
		two      = `{"more":{"a":[1]},"user_id":101,"query_id":8,"start_time":"2026-01-03T00:00:00.000Z","status":"failed","query_type":"SELECT","elapsed_time":5,"queue_time":3.0}`
		record1  = `[{"longValue":100},{"longValue":7},{"stringValue":"2026-01-02 03:04:05.25"},{"stringValue":"success  "},{"stringValue":"SELECT"},{"longValue":12},{"isNull":true}]`
		record2  = `[{"longValue":101},{"longValue":8},{"stringValue":"2026-01-03 00:00:00"},{"stringValue":"failed"},{"stringValue":"SELECT"},{"longValue":5},{"longValue":3}]`
		page1    = `{"Records":[` + record1 + `],` + metadata + `,"TotalNumRows":2,"NextToken":"x"}`
		page2    = `{"TotalNumRows":2,` + metadata + `,"Records":[` + record2 + `]}`
		byColumn = `{"user_id":{"0":100,"1":101},"query_id":{"0":7,"1":8},"start_time":{"0":1767323045250000,"1":1767398400000000},"status":{"0":"success","1":"failed"},` +
			`"query_type":{"0":"SELECT","1":"SELECT"},"elapsed_time":{"0":12,"1":5},"queue_time":{"0":null,"1":3.0}}`
	)
	for name, text := range map[string]string{
		"Data API":        page1 + "\n" + page2,
		"Data API as CSV": fmt.Sprintf(`{"Records":[{"CSVRecords":%q},{"CSVRecords":%q}],%s,"TotalNumRows":2}`, small[:90], small[90:], metadata),
		"DBeaver":         "{\n\"select * from sys_query_history\": [\n" + one + ",\n" + two + "\n]}",
		"pandas columns":  byColumn,
		"pandas records":  "[" + one + "," + two + "]",
		"pandas lines":    two + "\n" + one,
		"pandas index":    `{"0":` + one + `,"1":` + two + `}`,
		"pandas table":    `{"schema":{"fields":[]},"data":[` + one + "," + two + `]}`,
		"pandas split":    `{"columns":` + names + `,"index":[0,1],"data":[[100,7,1767323045250,"success","SELECT",12,null],[101,8,"1767398400.0","failed","SELECT",5,3]]}`,
	} {
		readsAsSmall(t, name, files{".json": text})
	}
	readsAsSmall(t, "a file a page", files{"_1.json": page1, "_2.json": page2})
	for text, want := range map[string]string{
		page1:                           "holds 1 of the result's 2 rows",
		`{"Records":[` + record1 + `]}`: "no ColumnMetadata",
		strings.Replace(byColumn, `{"0":12,"1":5}`, `{"1":5,"0":12}`, 1):          "does not list the same rows",
		strings.Replace(page2, `{"longValue":5},`, "", 1):                         "6 values where 7 columns are named",
		"[" + two + "," + strings.Replace(one, "1767323045250", "46024", 1) + "]": "row 2: start_time",
		`{"message": ["denied"]}`:                                                 "not a JSON object",
	} {
		if _, err := read(t, files{".json": text}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

// parquetOf writes the small log, with start_time and elapsed_time in the given types.
func parquetOf(start, elapsed parquet.Node, startValue func(time.Time) parquet.Value, elapsedValue func(int64) parquet.Value) string {
	schema := parquet.NewSchema("schema", parquet.Group{
		"elapsed_time": elapsed, "query_id": parquet.Int(64), "query_type": parquet.String(), "queue_time": parquet.Optional(parquet.Leaf(parquet.DoubleType)),
		"start_time": start, "status": parquet.Leaf(parquet.ByteArrayType), "user_id": parquet.Int(32),
	})
	var b bytes.Buffer
	w := parquet.NewWriter(&b, schema, parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1), parquet.MaxRowsPerRowGroup(1))
	text := func(s string) parquet.Value { return parquet.ByteArrayValue([]byte(s)) }
	for _, row := range []parquet.Row{
		{elapsedValue(12), parquet.Int64Value(7), text("SELECT"), parquet.NullValue(), startValue(time.UnixMilli(1767323045250)), text("success "), parquet.Int32Value(100)},
		{elapsedValue(5), parquet.Int64Value(8), text("SELECT"), parquet.DoubleValue(3), startValue(time.UnixMilli(1767398400000)), text("failed"), parquet.Int32Value(101)},
	} {
		for column, value := range row {
			definition := 0
			if column == 3 && !value.IsNull() {
				definition = 1
			}
			row[column] = value.Level(0, definition, column)
		}
		_, _ = w.WriteRows([]parquet.Row{row})
	}
	_ = w.Close()
	return b.String()
}

func TestParquetOfEveryPhysicalType(t *testing.T) {
	count := func(of func(time.Time) int64) func(time.Time) parquet.Value {
		return func(at time.Time) parquet.Value { return parquet.Int64Value(of(at)) }
	}
	int96 := func(at time.Time) parquet.Value {
		nanoseconds := at.UnixNano() % int64(24*time.Hour)
		return parquet.Int96Value(deprecated.Int96{uint32(nanoseconds), uint32(nanoseconds >> 32), uint32(at.Unix()/86400 + 2440588)})
	}
	cents := func(n int64) parquet.Value { return parquet.Int64Value(100 * n) }
	centsAsBytes := func(n int64) parquet.Value {
		return parquet.FixedLenByteArrayValue([]byte{0, 0, byte(100 * n >> 8), byte(100 * n)})
	}
	whole := parquetOf(parquet.Leaf(parquet.Int96Type), parquet.Int(64), int96, parquet.Int64Value)
	for name, content := range map[string]string{
		"int96":        whole,
		"milliseconds": parquetOf(parquet.Timestamp(parquet.Millisecond), parquet.Decimal(2, 18, parquet.Int64Type), count(time.Time.UnixMilli), cents),
		"microseconds": parquetOf(parquet.Timestamp(parquet.Microsecond), parquet.Decimal(2, 9, parquet.FixedLenByteArrayType(4)), count(time.Time.UnixMicro), centsAsBytes),
		"nanoseconds":  parquetOf(parquet.Timestamp(parquet.Nanosecond), parquet.Int(64), count(time.Time.UnixNano), parquet.Int64Value),
		"no unit":      parquetOf(parquet.Int(64), parquet.Int(64), count(time.Time.UnixMicro), parquet.Int64Value),
	} {
		readsAsSmall(t, name, files{"0000_part_00.parquet": content})
	}
	readsAsSmall(t, "in a zip", files{".zip": zipped(files{"000.parquet": whole})})
	for n := 4; n < len(whole); n += 7 {
		if _, err := read(t, files{".parquet": whole[:n]}); err == nil || !strings.Contains(err.Error(), "cut off") {
			t.Errorf("%d bytes of %d: %v", n, len(whole), err)
		}
	}
}

func TestLinksAreFollowedButNotInACircle(t *testing.T) {
	elsewhere, dir := t.TempDir(), t.TempDir()
	if err := os.WriteFile(filepath.Join(elsewhere, "000"), []byte(small), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, target := range map[string]string{"sys_query_history": elsewhere, "again": dir, "result.csv": filepath.Join(elsewhere, "000")} {
		if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
			t.Skip(err)
		}
	}
	c, err := New(os.DirFS(dir), Options{}).Coverage(t.Context())
	namesTheStranger := func(w source.Warning) bool {
		return w.Code == source.UnreadFiles && strings.Contains(w.Message, "1 file of the export was not read")
	}
	if err != nil || c.Statements != 2 || !slices.ContainsFunc(c.Warnings, namesTheStranger) {
		t.Errorf("%+v, %v", c, err)
	}
}

func TestAManifestsPartsMustAllBeThere(t *testing.T) {
	listing := func(url string, size int) string {
		return fmt.Sprintf(`{"entries": [{"url": "s3://b/%s", "meta": {"content_length": %d}}]}`, url, size)
	}
	for want, contents := range map[string]files{
		"lists s3://b/sys_query_history001,": {"000": small, "manifest": listing("sys_query_history001", 9)},
		"lists s3://b/x/d=2/000,":            {"/d=1/000": small, "/manifest": listing("x/d=2/000", 9)},
		"lists s3://b/tuesday/000,":          {"/monday/000": small, "/tuesday/manifest": listing("tuesday/000", 9)},
		"copy it again":                      {"/000": small, "/manifest": listing("000", len(small)+1)},
		"not a manifest":                     {"/000": small, "/manifest": `{"entries": [`},
	} {
		if _, err := read(t, contents); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestStepsThatAreStreamedEqualThoseThatAreHeld(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var history, steps []string
	for id := range 6000 {
		if id%7 != 0 {
			history = append(history, fmt.Sprintf("100,%d,2026-01-02 03:04:05,success,SELECT,5,f,0,select %[1]d\n", id))
		}
		count := random.IntN(5)
		if id == 3001 {
			count = 8000 // several blocks
		}
		for step := range count {
			steps = append(steps, fmt.Sprintf("%d,%d,scan,dw.s.t%d,4,1,8,2026-01-02 03:04:05\n", id, step, id%9))
		}
	}
	stepHeader, _, _ := strings.Cut(detail, "7,")
	lastFirst := func(rows []string) []string { return append(slices.Clone(rows[1:]), rows[0]) }
	var want []source.Statement
	for _, c := range []struct {
		history, steps []string
		budget         int
		isStreamed     bool
	}{{history, steps, 1 << 30, false}, {history, steps, 1000, true}, {lastFirst(history), steps, 1000, false}, {history, lastFirst(steps), 1000, false}} {
		s := open(files{".csv": header + strings.Join(c.history, ""), "sys_query_detail.csv": stepHeader + strings.Join(c.steps, "")})
		s.stepBudget = c.budget
		if want != nil {
			s.blockSize = 2048 // so many blocks that each slot of a scan is used again
		}
		var got []source.Statement
		for st, err := range s.Statements(t.Context(), source.Window{}) {
			if err != nil {
				t.Fatal(err)
			}
			got = append(got, st)
		}
		for _, err := range s.Statements(t.Context(), source.Window{}) {
			if err != nil {
				t.Error(err)
			}
			break // which must also stop the stream
		}
		slices.SortFunc(got, func(a, b source.Statement) int { return int(a.QueryID - b.QueryID) })
		if want == nil {
			want = got
		}
		holdsNone := len(s.log.steps.blocks) == 0
		if len(got) != len(history) || holdsNone != c.isStreamed || fmt.Sprint(want) != fmt.Sprint(got) {
			t.Errorf("with a budget of %d, %d statements differ, or %d blocks are held", c.budget, len(got), len(s.log.steps.blocks))
		}
	}
}
