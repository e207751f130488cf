package export

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/matadvisor/matadvisor/source"
)

const (
	header = "user_id,query_id,start_time,status,query_type,elapsed_time,result_cache_hit,queue_time,query_text\n"
	first  = `100,7,2026-01-02 03:04:05.25,success,SELECT,12000000,f,,"select ""a"" || 'b'\nfrom t, u"` + "\n"
	second = "101,7,2026-01-03 00:00:00,failed,SELECT,5,t,3,select 2\n"
	clean  = header + first + second
	detail = "query_id,step_id,step_name,table_name,duration,output_rows,output_bytes,start_time\n" +
		"7,0,scan,dw.s.u,4,1,8,2026-01-03 00:00:00\n7,-1,,,9,0,0,2026-01-02 03:04:06\n7,0,scan,dw.s.t,9,2,16,2026-01-02 03:04:06\n"
)

type files = map[string]string

func open(contents files) *Source {
	fsys := fstest.MapFS{"sys_query_detail.csv": {Data: []byte(detail)}}
	for name, text := range contents {
		if isView := strings.HasPrefix(name, "sys_") || strings.HasPrefix(name, "svv_") || strings.HasPrefix(name, "key"); strings.HasPrefix(name, "./") {
			name = name[2:]
		} else if !isView {
			name = "sys_query_history" + name
		}
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return New(fsys, Options{})
}

func read(t *testing.T, contents files) (all map[source.StatementKey]source.Statement, err error) {
	all = map[source.StatementKey]source.Statement{}
	for s, err := range open(contents).Statements(t.Context(), source.Window{}) {
		if _, twice := all[s.Key()]; err != nil {
			return all, err
		} else if twice {
			t.Errorf("%+v is yielded twice", s)
		}
		all[s.Key()] = s
	}
	return all, nil
}

func gzipped(text string) string {
	var b bytes.Buffer
	z := gzip.NewWriter(&b)
	_, _ = z.Write([]byte(text))
	_ = z.Close()
	return b.String()
}

func TestEveryFormReadsTheSame(t *testing.T) {
	want, err := read(t, files{".csv": clean})
	if s := want[source.StatementKey{QueryID: 7, StartMilli: 1767323045250}]; err != nil || len(want) != 2 || s.Text != "select \"a\" || 'b'\nfrom t, u" ||
		len(s.Segments) != 1 || s.Segments[0].Steps[0].Relation.Name != "t" || s.Elapsed.Seconds() != 12 {
		t.Fatalf("%v: %+v", err, want)
	}
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(clean) }
	separated := func(sep string) string { return with("t, u", "t, u", ",", sep) }
	const text = `"select ""a"" || 'b'\nfrom t, u"`
	quoted := `"100"|"7"|"2026-01-02 03:04:05.25"|"success"|"SELECT"|"12000000"|"f"|""|"%s"` + "\n" + `"` + strings.NewReplacer(",", `"|"`, "\n", "\"\n").Replace(second)
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	z, _ := zstd.NewWriter(nil)
	objects := `{"user_id":100,"query_id":7,"start_time":"2026-01-02 03:04:05.25","status":"success","query_type":"SELECT","elapsed_time":12000000,"result_cache_hit":"f","queue_time":null,"query_text":"select \"a\" || 'b'\\nfrom t, u"}` + "%s" +
		`{"USER_ID":101,"query_id":"7","start_time":"2026-01-03T00:00:00Z","status":"failed","query_type":"SELECT","elapsed_time":5,"result_cache_hit":true,"queue_time":3,"query_text":"select 2"}`
	for name, contents := range map[string]files{
		"a prefixed name": {"./dev_pg_catalog_sys_query_history.csv": clean, "./notes on sys_query_history.md": "x"},
		"DBeaver's name":  {"./_SELECT_FROM_Sys Query History_202601031200.csv": clean, "./_SUCCESS": "x"},
		"partitions": {
			"/status=success/start_time=2026-01-02 03%3A04%3A05.25/0000_part_00": strings.NewReplacer("start_time,status,", "", "2026-01-02 03:04:05.25,success,", "").Replace(header + first),
			"/status=failed/queue_time=3/0000_part_00.json":                      `{"user_id":101,"query_id":7,"start_time":1767398400000,"query_type":"SELECT","elapsed_time":5,"result_cache_hit":true,"query_text":"select 2"}`,
		},
		"a zip":          {"./all.zip": zipped(files{"x/sys_query_history.csv": header + first, `x\sys_query_history\000.gz`: gzipped(header + second), "__MACOSX/x/sys_query_history.csv": "x"})},
		"a view's zip":   {".csv.zip": zipped(files{"result.csv": clean})},
		"whole seconds":  {"_1.csv": with("05.25", "05"), "_2.csv": clean, "_3.csv": with("05.25", "06")},
		"a manifest":     {"/000": clean, "/manifest": `{"entries": [{"url": "s3://b/x/000.gz", "meta": {"content_length": 9999}}, {"url": "s3://b/x/001.gz", "meta": {"content_length": 0}}]}`},
		"parts":          {"0000_part_00": header + second, "0001_part_00": "", "0002_part_00.gz": gzipped(header + first), "0003_part_00": header, "manifest": "{}"},
		"zstd":           {"000.zst": string(z.EncodeAll([]byte(clean), nil))},
		"a folder":       {"/0000_part_00": clean},
		"pipes":          {"": separated("|")},
		"tabs":           {".tsv": separated("\t")},
		"semicolons":     {".csv": "sep=;\n" + separated(";")},
		"escape":         {"": with(text, `select "a" \|\| 'b'\\nfrom t, u`, ",,", `|\N|`, ",", "|")},
		"addquotes":      {"": strings.ReplaceAll(header, ",", "|") + fmt.Sprintf(quoted, `select "a" || 'b'\nfrom t, u`)},
		"both":           {"": strings.ReplaceAll(header, ",", "|") + fmt.Sprintf(quoted, `select \"a\" \|\| \'b\'\\nfrom t, u`)},
		"null marker":    {".csv": with(",,", ",NULL,")},
		"windows":        {".CSV": "\ufeff" + with("\n", "\r\n")},
		"mac":            {".csv": with("\n", "\r")},
		"no-break space": {".csv": with("select 2", "select\u00a02")},
		"utf-16":         {".csv": utf16},
		"padding":        {".csv": with("success", "success   ", "query_id", " Query_ID ", "select 2", "select 2     ", ",5,", ", 5 ,")},
		"extra column":   {".csv": with("user_id", "x,user_id", "100,", "a,100,", "101,", ",101,")},
		"furniture":      {".csv": "Exported, today\n\n" + header + "\n" + first + ",,,,,,,,\n" + header + second + "(2 rows)\n"},
		"spellings":      {".csv": with(",f,", ",FALSE,", ",t,", ",1,", "12000000", "1.2E+07", "2026-01-02 03:04:05.25", "2026-01-02T04:04:05.250+01:00", ",3,", ",3.0,")},
		"grouping":       {".csv": with("12000000", `"12,000,000"`)},
		"real newline":   {".csv": with(`\n`, "\n")},
		"json lines":     {".json": fmt.Sprintf(objects, "\n")},
		"json array":     {".json": "[" + fmt.Sprintf(objects, ",\n") + "]"},
		"overlap":        {"_1.csv": with("failed", "running"), "_2.csv": header + second, "sys_query_detail_2.csv": detail},
		"not the user":   {".csv": clean + "1,8,2026-01-04 00:00:00,success,SELECT,5,f,0,x\n100,9,2026-01-04 00:00:00,success,SELECT,5,f,0,/* matadvisor */ select 1\n"},
	} {
		if got, err := read(t, contents); err != nil || !cmp.Equal(want, got) {
			t.Errorf("%s: %v\n%s", name, err, cmp.Diff(want, got))
		}
	}
}

func TestAUserWithoutANameIsItsIDHoweverThatIsWritten(t *testing.T) {
	for _, written := range []string{"1234", "1234.0", "1.234e3", `"1 234"`, "01234"} {
		all, err := read(t, files{".csv": header + strings.Replace(second, "101", written, 1)})
		if err != nil || len(all) != 1 {
			t.Fatal(written, err, all)
		}
		for _, s := range all {
			if s.User != "1234" {
				t.Errorf("%s gives the user %q", written, s.User)
			}
		}
	}
}

func TestRecordsThatSpanBlocks(t *testing.T) {
	for separator, text := range map[string]string{",": "\"a\n\"\"b\"\",\nc\"", "|": "a\\\n\"b\",\\\nc"} {
		var b strings.Builder
		b.WriteString(strings.ReplaceAll(header, ",", separator))
		const rows = 40_000
		for i := range rows { // the first blocks hold nothing that tells the dialect
			b.WriteString(strings.ReplaceAll(fmt.Sprintf("100,%d,2026-01-02 03:04:05,success,SELECT,5,f,0,", i), ",", separator) + map[bool]string{true: "c", false: text}[i < rows/2] + "\n")
		}
		all, err := read(t, files{".csv": b.String()})
		if err != nil || len(all) != rows {
			t.Fatalf("%s: %d rows, %v", separator, len(all), err)
		}
		for _, s := range all {
			if s.QueryID >= rows/2 && s.Text != "a\n\"b\",\nc" {
				t.Fatalf("%s: %+v", separator, s)
			}
		}
	}
}

func TestOptionalColumnsAndWholeTextsAreKept(t *testing.T) {
	first, second := "select "+strings.Repeat("a", 3990), `from\ns.t`
	s := open(files{
		".csv": "user_id,query_id,start_time,status,query_type,elapsed_time,lock_wait_time,service_class_id,service_class_name,compute_type,query_text\n" +
			"100,7,2026-01-02 03:04:05,success,SELECT,9,4,100,BI  ,primary-scale," + first + "\n" +
			"100,7,2026-01-09 03:04:05,success,SELECT,9,,-1,,," + first + "\n",
		"sys_query_detail.csv": "query_id,child_query_sequence,stream_id,step_id,step_name,table_name,duration,output_rows,output_bytes,plan_node_id,plan_parent_id,start_time\n" +
			"7,2,3,0,scan,dw.s.t,5,1,1,4,2,2026-01-02 03:04:05\n7,2,3,1,return,,5,1,1,,-1,2026-01-02 03:04:05\n",
		"sys_query_text.csv": "query_id,start_time,sequence,text\n7,2026-01-02 03:04:05,1," + second + "\n7,2026-01-02 03:04:05,0," + first + "\n" +
			"7,2026-01-02 03:04:05,1," + second + "\n7,2026-01-09 03:04:05,2,a piece is missing\n",
		"svv_table_info.csv":          "database,schema,table,size,table_id\ndw,s,t,1,55\n",
		"svv_interleaved_columns.csv": "tbl,col,interleaved_skew\n55,0,1.20\n55,1,2.50\n55,2,\n",
	})
	var got []string
	for st, err := range s.Statements(t.Context(), source.Window{}) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, fmt.Sprintf("%v %d %q %q %q %t", st.LockWait, st.ServiceClassID, st.ServiceClass, st.ComputeType, st.Text[3995:], st.TextCut))
		for _, segment := range st.Segments {
			steps := segment.Steps
			got = append(got, fmt.Sprint(segment.Child, segment.Stream, steps[0].PlanNode, steps[0].PlanParent, steps[1].PlanNode, steps[1].PlanParent))
		}
	}
	inventory, err := s.Inventory(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	got = append(got, fmt.Sprint(*inventory.Tables[0].InterleavedSkew))
	want := []string{`4µs 100 "BI" "primary-scale" "aa   from\ns.t" false`, "2 3 4 2 0 0", `0s 0 "" "" "aa" true`, "2.5"}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestASpillCountsOnceWhicheverRowsGiveIt(t *testing.T) {
	const header = "query_id,stream_id,segment_id,step_id,step_name,table_name,duration,output_rows,output_bytes,spilled_block_local_disk,spilled_block_remote_disk\n"
	for name, rows := range map[string]string{
		"the segment's": "7,0,0,-1,,,5,0,0,2,1\n7,0,0,0,scan,,5,1,1,0,0\n7,0,0,1,sort,,5,1,1,,\n",
		"one step's":    "7,0,0,0,scan,,5,1,1,0,0\n7,0,0,1,sort,,5,1,1,3,0\n",
		"every level's": "7,-1,-1,-1,,,5,0,0,3,0\n7,0,-1,-1,,,5,0,0,3,0\n7,0,0,0,scan,,4,1,1,3,0\n7,0,0,1,sort,,5,1,1,3,0\n7,0,0,-1,,,5,0,0,3,0\n",
	} {
		all, err := read(t, files{
			".csv":                 "user_id,query_id,start_time,status,query_type,elapsed_time\n100,7,2026-01-02 03:04:05,success,SELECT,9\n",
			"sys_query_detail.csv": header + rows,
		})
		var steps, spilled int64
		for _, st := range all {
			for _, segment := range st.Segments {
				steps, spilled = steps+int64(len(segment.Steps)), spilled+segment.SpilledBytes
			}
		}
		if err != nil || steps != 2 || spilled != 3<<20 {
			t.Errorf("%s: %d steps spilled %d bytes: %v", name, steps, spilled, err)
		}
	}
}

func TestBadFilesNameTheCause(t *testing.T) {
	const object = `{"user_id":100,"query_id":7,"start_time":"2026-01-02 03:04:05","status":"success","query_type":"SELECT","elapsed_time":5}`
	with := func(old, replacement string) string { return strings.Replace(clean, old, replacement, 1) }
	for text, want := range map[string]string{
		with("elapsed_time", "x"):                 "sys_query_history.csv: line 1: missing column elapsed_time",
		with(",5,", ",five,"):                     `sys_query_history.csv: line 3, column 6: elapsed_time: "five" is not a number`,
		with(",5,", ",1.234,"):                    "thousands separator",
		with(",5,", ",-5,"):                       "negative",
		with(",5,", ",,"):                         "a value is needed",
		with(",t,", ",maybe,"):                    "true or false",
		with("101,7,", "101,4.10033E+08,"):        "spreadsheet rounded",
		with("2026-01-03", "03/01/2026"):          "day or the month",
		with("2026-01-03 00:00:00", "04:05.2"):    "line 3, column 3",
		first + second:                            "no header",
		clean[:len(clean)-20]:                     "line 3: 5 fields where the header has 9",
		header + first[:len(first)-9]:             "line 2: a quoted field is not closed",
		gzipped(clean)[:60]:                       "cut off",
		header + `"` + strings.Repeat("x", 2<<24): "longer than 16 MB",
		"PAR1":                           "the Parquet file is cut off",
		"PK\x03\x04":                     "an Excel workbook",
		`{"user_id": 100, "query_id": 7`: "line 1: not a whole JSON object",
		object + "\n7\n":                 "line 2: not a whole JSON object: found number",
		object + "\n" + object[:30] + "\n" + object: "line 2: not a whole JSON object",
		"[" + object + ",\n" + object + "\n":        "line 3: the JSON is not closed",
		"[[" + object + "]]":                        "row 1: not a JSON object",
		`{"query_id": 7}`:                           "missing column user_id",
	} {
		if all, err := read(t, files{".csv": text}); err == nil || !strings.Contains(err.Error(), want) || len(all) > 0 {
			t.Errorf("want %q, got %v after %d rows", want, err, len(all))
		}
	}
	if _, err := open(files{"key_counts.csv": "database,schema,table,columns,row_count,distinct_count,null_count\nd,s,t,id,8.66E+07,8.66E+07,0\n"}).Counts(t.Context()); err == nil {
		t.Error("a rounded count was taken as exact")
	}
}

func TestACompressedPartThatIsCutAnywhereIsRefused(t *testing.T) {
	var named bytes.Buffer
	z := gzip.NewWriter(&named)
	z.Name = "part"
	_, _ = z.Write([]byte(header + first))
	_ = z.Close()
	zstdWriter, _ := zstd.NewWriter(nil)
	for _, whole := range [][]byte{named.Bytes(), zstdWriter.EncodeAll([]byte(header+first), nil)} {
		for n := 1; n < len(whole); n++ {
			if all, err := read(t, files{"_1": string(whole[:n]), "_2": header + second}); err == nil {
				t.Errorf("%d bytes of %d gave %d statements", n, len(whole), len(all))
			}
		}
	}
}

func TestAFileThatExpandsWithoutEndIsRefused(t *testing.T) {
	z, _ := zstd.NewWriter(nil)
	const size = 4 << 20
	filler := strings.Repeat(strings.Repeat(",", 1023)+"\n", size/1024)
	for name, c := range map[string]struct{ content, want string }{
		".zst":   {string(z.EncodeAll([]byte(header), nil)) + strings.Repeat(string(z.EncodeAll([]byte(filler), nil)), 1000), "expands to more than 1000 times"},
		".gz":    {gzipped(header) + strings.Repeat(gzipped(strings.Repeat("\n", size)), 500), "nothing but blanks"},
		".zip":   {zipped(files{"part": header + strings.Repeat(",", 20*size)}), "expands to more than 300 times"},
		"_1.zip": {zipped(files{"part.gz": gzipped(header) + strings.Repeat(gzipped(filler), 500)}), "expands to more than 300 times"},
	} {
		if _, err := read(t, files{name: c.content}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestDoubtfulExportsWarn(t *testing.T) {
	text := header
	for i := range editorRows {
		text += fmt.Sprintf("100,%d,2026-02-01 00:00:00,success,SELECT,5,f,0,x\n", i)
	}
	if counts, err := open(files{"key_counts.csv": ""}).Counts(t.Context()); err != nil || len(counts.Warnings) != 1 {
		t.Errorf("an empty file: %+v, %v", counts, err)
	}
	nameless, err := open(files{".csv": clean, "sys_query_detail.csv": strings.NewReplacer("dw.s.u", "", "dw.s.t", "").Replace(detail)}).Coverage(t.Context())
	if err != nil || !strings.Contains(fmt.Sprint(nameless.Warnings), "holds no scan of a table") {
		t.Errorf("steps that name no table: %+v, %v", nameless, err)
	}
	c, err := open(files{".csv": text}).Coverage(t.Context())
	var codes []source.Code
	for _, w := range c.Warnings {
		codes = append(codes, w.Code)
	}
	if want := []source.Code{source.RowLimit, source.MissingInput, source.OwnQueriesOnly, source.PeriodMismatch}; err != nil || !cmp.Equal(want, codes) {
		t.Errorf("%v: %v", err, c.Warnings)
	}
}

func BenchmarkRead(b *testing.B) {
	history, steps := bytes.NewBufferString(header), bytes.NewBufferString(detail)
	for i := range 100_000 {
		fmt.Fprint(history, strings.Replace(first, ",7,", fmt.Sprintf(",%d,", i), 1))
		for step := range 5 {
			fmt.Fprintf(steps, "%d,%d,scan,dw.s.t%d,9000,200000,1600000,2026-01-02 03:04:06.123456\n", i, step, i%999)
		}
	}
	b.SetBytes(int64(history.Len() + steps.Len()))
	for b.Loop() {
		for _, err := range New(fstest.MapFS{"sys_query_history": {Data: history.Bytes()}, "sys_query_detail": {Data: steps.Bytes()}}, Options{}).Statements(b.Context(), source.Window{}) {
			if err != nil {
				b.Fatal(err)
			}
		}
	}
}
