package acceptance_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/export"
	"github.com/matadvisor/matadvisor/source/history"
)

// sheet is a CSV file, with its header first.
type sheet [][]string

// sheets is an export, by file name without an extension.
type sheets map[string]sheet

const timeLayout = "2006-01-02 15:04:05.999999"

func shopSheets() sheets {
	all := sheets{}
	for _, name := range must(fs.Glob(os.DirFS(sample+"/export"), "*")) {
		var content io.Reader = bytes.NewReader(must(os.ReadFile(sample + "/export/" + name)))
		if strings.HasSuffix(name, ".gz") {
			content = must(gzip.NewReader(content))
		}
		view, _, _ := strings.Cut(name, ".")
		all[view] = must(csv.NewReader(content).ReadAll())
	}
	return all
}

func (s sheet) csv() []byte {
	var b bytes.Buffer
	_ = csv.NewWriter(&b).WriteAll(s)
	return b.Bytes()
}

func isTime(column string) bool {
	return slices.Contains([]string{"start_time", "end_time", "record_time"}, column)
}

func (s sheet) retimed(change func(row int, at time.Time) time.Time) sheet {
	out := sheet{s[0]}
	for i, row := range s[1:] {
		row = slices.Clone(row)
		for column, name := range s[0] {
			if isTime(name) && row[column] != "" {
				row[column] = change(i, must(time.Parse(timeLayout, row[column]))).Format(timeLayout)
			}
		}
		out = append(out, row)
	}
	return out
}

func (s sheet) shifted(by time.Duration) sheet {
	return s.retimed(func(_ int, at time.Time) time.Time { return at.Add(by) })
}

func (s sheet) where(keep func(row int, start string) bool) sheet {
	out, start := sheet{s[0]}, slices.Index(s[0], "start_time")
	for i, row := range s[1:] {
		if keep(i, row[start]) {
			out = append(out, row)
		}
	}
	return out
}

// parquet types each column by its values.
func (s sheet) parquet() []byte {
	types, values := parquet.Group{}, map[string]func(string) parquet.Value{}
	for column, name := range s[0] {
		isText := slices.ContainsFunc(s[1:], func(row []string) bool {
			_, err := strconv.ParseInt(row[column], 10, 64)
			return err != nil && row[column] != ""
		})
		switch {
		case isTime(name):
			types[name] = parquet.Optional(parquet.Timestamp(parquet.Microsecond))
			values[name] = func(text string) parquet.Value {
				return parquet.Int64Value(must(time.Parse(timeLayout, text)).UnixMicro())
			}
		case isText:
			types[name] = parquet.Optional(parquet.String())
			values[name] = func(text string) parquet.Value { return parquet.ByteArrayValue([]byte(text)) }
		default:
			types[name] = parquet.Optional(parquet.Int(64))
			values[name] = func(text string) parquet.Value { return parquet.Int64Value(must(strconv.ParseInt(text, 10, 64))) }
		}
	}
	var b bytes.Buffer
	w := parquet.NewWriter(&b, parquet.NewSchema("schema", types), parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(5000))
	names := slices.Sorted(slices.Values(s[0]))
	for _, row := range s[1:] {
		var record parquet.Row
		for place, name := range names {
			value := parquet.NullValue().Level(0, 0, place)
			if text := row[slices.Index(s[0], name)]; text != "" {
				value = values[name](text).Level(0, 1, place)
			}
			record = append(record, value)
		}
		must(w.WriteRows([]parquet.Row{record}))
	}
	_ = w.Close()
	return b.Bytes()
}

func (all sheets) files(encode func(sheet) []byte) fstest.MapFS {
	files := fstest.MapFS{}
	for name, s := range all {
		files[name] = &fstest.MapFile{Data: encode(s)}
	}
	return files
}

func (all sheets) sources() source.Sources {
	s := export.New(all.files(sheet.csv), export.Options{}).Sources()
	s.Manifest = shop().Manifest
	return s
}

func TestParquetAndZipGiveTheSameAdvice(t *testing.T) {
	want, all := analyze(shop()), shopSheets()
	sameAdvice(t, "Parquet", want, export.New(all.files(sheet.parquet), export.Options{}).Sources())
	var b bytes.Buffer
	z := zip.NewWriter(&b)
	check(t, z.AddFS(all.files(sheet.csv)))
	check(t, z.Close())
	sameAdvice(t, "a zip", want, export.NewAt(fstest.MapFS{"shop.zip": {Data: b.Bytes()}}, "shop.zip", export.Options{}).Sources())
}

const logFile, stepsFile, usageFile = "sys_query_history", "sys_query_detail", "sys_serverless_usage"

func TestOrdinaryMistakesInAnExport(t *testing.T) {
	if testing.Short() {
		t.Skip("analyses the shop once for each mistake")
	}
	want, clean := analyze(shop()), shopSheets()
	outsideTheGap := func(_ int, start string) bool { return start < "2026-12-05" || start >= "2026-12-10" }
	firstRowIn2062 := func(row int, at time.Time) time.Time {
		if row == 0 {
			return at.AddDate(36, 0, 0)
		}
		return at
	}
	for name, c := range map[string]struct {
		changed sheets
		// Each mistake gives an error that holds refusal, or else warnings and a saving within a tolerance.
		refusal   string
		warnings  []source.Code
		tolerance float64
	}{
		"a copy cut to seconds":  {changed: sheets{logFile + "_2": clean[logFile].retimed(func(_ int, at time.Time) time.Time { return at.Truncate(time.Second) })}},
		"a copy an hour later":   {changed: sheets{logFile + "_2": clean[logFile].shifted(time.Hour)}, refusal: "time zones"},
		"a copy cut to minutes":  {changed: sheets{logFile + "_2": clean[logFile].retimed(func(_ int, at time.Time) time.Time { return at.Truncate(time.Minute) })}, refusal: "rounded to minutes"},
		"a copy a day later":     {changed: sheets{logFile + "_2": clean[logFile].shifted(24 * time.Hour)}, refusal: "wrong dates"},
		"a copy a week earlier":  {changed: sheets{logFile + "_2": clean[logFile].shifted(-7 * 24 * time.Hour)}, refusal: "wrong dates"},
		"a row of year 1":        {changed: sheets{logFile + "_2": clean[logFile][:2].retimed(func(int, time.Time) time.Time { return time.Time{} })}, warnings: []source.Code{source.StrayRows}},
		"half the bill":          {changed: sheets{usageFile: clean[usageFile][:len(clean[usageFile])/2]}, warnings: []source.Code{source.PartialBill}},
		"a bill an hour later":   {changed: sheets{usageFile + "_2": clean[usageFile].shifted(time.Hour)}, refusal: "time zones"},
		"the detail is cut":      {changed: sheets{stepsFile: clean[stepsFile][:10_001]}, warnings: []source.Code{source.RowLimit, source.PeriodMismatch, source.NoSteps}, tolerance: 0.1},
		"the history lacks rows": {changed: sheets{logFile: clean[logFile].where(func(row int, _ string) bool { return row%4 > 0 })}, warnings: []source.Code{source.PeriodMismatch, source.UnexplainedBill}, tolerance: 0.4},
		"five days between":      {changed: sheets{logFile: clean[logFile].where(outsideTheGap), stepsFile: clean[stepsFile].where(outsideTheGap), usageFile: clean[usageFile].where(outsideTheGap)}, warnings: []source.Code{source.LogGap}, tolerance: 0.1},
		"the history is shifted": {changed: sheets{logFile: clean[logFile].shifted(time.Hour)}, warnings: []source.Code{source.ClockMismatch, source.ClockMismatch}, tolerance: 0.01},
		"the bill is shifted":    {changed: sheets{usageFile: clean[usageFile].shifted(-330 * time.Minute)}, warnings: []source.Code{source.ClockMismatch}},
		"the bill is an hour on": {changed: sheets{usageFile: clean[usageFile].shifted(time.Hour)}, warnings: []source.Code{source.ClockMismatch}},
		"a row of 2062":          {changed: sheets{logFile: clean[logFile].retimed(firstRowIn2062), usageFile: clean[usageFile].retimed(firstRowIn2062)}, warnings: []source.Code{source.StrayRows}, tolerance: 0.01},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			all := maps.Clone(clean)
			maps.Copy(all, c.changed)
			got, err := matadvisor.Analyze(t.Context(), all.sources(), priced())
			if (err != nil) != (c.refusal != "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
				t.Fatalf("want the refusal %q, got %v", c.refusal, err)
			}
			if err != nil {
				return
			}
			var codes []source.Code
			for _, w := range got.Warnings {
				if !slices.Contains(want.Warnings, w) {
					codes = append(codes, w.Code)
				}
			}
			same(t, fmt.Sprint(got.Warnings), c.warnings, codes)
			t.Logf("saves %.0f s a day, against %.0f", got.Plan.Seconds, want.Plan.Seconds)
			if math.Abs(got.Plan.Seconds/want.Plan.Seconds-1) > c.tolerance || got.AsOf.Sub(want.AsOf).Abs() > time.Hour {
				t.Errorf("as of %s it saves %.0f s, and the whole export %.0f", got.AsOf, got.Plan.Seconds, want.Plan.Seconds)
			}
		})
	}
}

func TestALogThatRepeatsEndToEndIsNoDouble(t *testing.T) {
	const length = 14 * 24 * time.Hour
	all := shopSheets()
	all[logFile+"_2"] = all[logFile].shifted(length)
	all[logFile+"_3"] = all[logFile].shifted(2 * length)
	once := must(shop().QueryLog.Coverage(t.Context()))
	thrice := must(all.sources().QueryLog.Coverage(t.Context()))
	same(t, "statements", 3*once.Statements, thrice.Statements)
}

func TestAStrayRowPrunesNothing(t *testing.T) {
	all, h := shopSheets(), history.Open(t.TempDir())
	all[logFile+"_2"] = all[logFile][:2].shifted(36 * 365 * 24 * time.Hour)
	must(h.Collect(t.Context(), all.sources(), history.Options{KeepDays: 90}))
	sameAdvice(t, "the history", analyze(shop()), h.Sources())
}
