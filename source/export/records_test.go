package export

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/matadvisor/matadvisor/internal/sysview"
)

// FuzzRecords checks that what encoding/csv writes is split into the same fields.
func FuzzRecords(f *testing.F) {
	f.Add("a", `say ""`, strings.Repeat("long, \"and\"\nquoted ", 9))
	f.Add(strings.Repeat("1", 63), "", `"`)
	f.Fuzz(func(t *testing.T, a, b, c string) {
		want := [][]string{{a, b, c}, {c, a, b}, {b, c, a}}
		var text bytes.Buffer
		if err := csv.NewWriter(&text).WriteAll(want); err != nil {
			t.Fatal(err)
		}
		s, fields := newSplitter(dialect{separator: ','}, text.Bytes()), sysview.Fields{}
		for _, record := range want {
			if err := s.next(&fields); err != nil || fields.Len() != len(record) {
				t.Fatalf("%q: %d fields, %v", text.Bytes(), fields.Len(), err)
			}
			for i, field := range record {
				if i == len(record)-1 {
					field = strings.TrimSuffix(field, "\r") // taken for half of a line's end
				}
				if string(fields.At(i)) != field {
					t.Fatalf("%q: read %q, want %q", text.Bytes(), fields.At(i), field)
				}
			}
		}
	})
}

func TestPlainStepsEqualQuotedOnes(t *testing.T) {
	history := header
	for id := range 9 {
		history += fmt.Sprintf("100,%d,2026-01-02 03:04:05,success,SELECT,5,f,0,x\n", id)
	}
	refused := 0
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 2))
		rows := randomDetail(random)
		separator, end := []string{",", "|", "\t"}[random.IntN(3)], []string{"\n", "\r\n"}[random.IntN(2)]
		write := func(quote string) string {
			var b strings.Builder
			for _, row := range rows {
				b.WriteString(quote + strings.Join(row, quote+separator+quote) + quote + end)
			}
			return b.String()
		}
		got, gotErr := read(t, files{".csv": history, "sys_query_detail.csv": write("")})
		want, wantErr := read(t, files{".csv": history, "sys_query_detail.csv": write(`"`)})
		if fmt.Sprint(gotErr) != fmt.Sprint(wantErr) || !cmp.Equal(want, got) {
			t.Fatalf("seed %d: %v, want %v\n%s", seed, gotErr, wantErr, cmp.Diff(want, got))
		}
		if wantErr != nil {
			refused++
		}
	}
	if refused < 30 || refused > 200 {
		t.Errorf("%d of 300 files were refused, so one kind of outcome is hardly tested", refused)
	}
}

// randomDetail makes a header and rows, with some columns left out or moved, and now and then one fault.
func randomDetail(random *rand.Rand) [][]string {
	pick := func(usual string, rare ...string) string {
		if random.IntN(6) > 0 {
			return usual
		}
		return rare[random.IntN(len(rare))]
	}
	number := func() string {
		return pick(fmt.Sprint(random.Int64N(1e18)>>random.IntN(62)), "", "0", "-1", " 7 ", "1e3", "007", "NULL", "12345678", "1234567890123456")
	}
	rows := [][]string{strings.Fields("query_id step_id step_name table_name duration output_rows output_bytes input_rows segment_id stream_id start_time metrics_level extra")}
	for segment := range 60 {
		id, duration := fmt.Sprint(segment/7), fmt.Sprint(random.IntN(3)*50_000)
		start := pick(fmt.Sprintf("2026-01-02 03:04:0%d.%d", random.IntN(2), random.IntN(1e6)), "2026-01-02 03:04:05", "2026-01-02T03:04:05Z", "")
		for step := -1; step < 3; step++ {
			rows = append(rows, []string{
				id, fmt.Sprint(step), pick("scan", "hash", "Scan  ", ""), pick("dw.s.t", "", "dw.s.é", "NULL", "dw.s."+strings.Repeat("n", 90)), duration,
				number(), number(), number(), fmt.Sprint(segment), pick("0", "-1", "12"), start, pick("step", "", "step  ", "STEP", "segment"), pick("", "x y", strings.Repeat("z", 1100)),
			})
		}
	}
	order := slices.DeleteFunc(random.Perm(len(rows[0])), func(column int) bool { return column >= 7 && random.IntN(5) == 0 })
	if random.IntN(2) == 0 {
		slices.Sort(order)
	}
	for i, row := range rows {
		rows[i] = nil
		for _, column := range order {
			rows[i] = append(rows[i], row[column])
		}
	}
	switch at := 1 + random.IntN(200); random.IntN(6) {
	case 0:
		rows[at] = rows[at][:len(order)-1]
	case 1:
		rows[at] = append(rows[at], "9")
	case 2, 3:
		rows[at][random.IntN(len(order))] = []string{"", "12x", "1234567x9", "2026-01-02 24:00:00", "2026-02-30 01:00:00"}[random.IntN(5)]
	}
	return rows
}
