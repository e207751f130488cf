package dbt

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/matadvisor/matadvisor/source"
)

const manifestJSON = `{"metadata": {"adapter_type": "redshift"}, "macros": {"m": {"a": [1]}}, "disabled": [[{"name": "x"}]], "exposures": null,
"sources": {"source.p.s": {"resource_type": "source", "name": "s", "identifier": "\"Events\"", "database": "D", "schema": "raw"}},
"nodes": {
 "model.p.m.v2": {"resource_type": "model", "name": "m", "alias": "m_v2", "version": 2, "database": null, "schema": "s", "original_file_path": "models\\m.sql", "compiled_sql": "select 1",
   "columns": 7, "depends_on": {"nodes": ["source.p.s", "source.p.s"]}, "config": {"materialized": "custom", "unique_key": ["a", "b"], "sort": "a", "contract": "?"}},
 "model.q.stub": {"resource_type": "model", "name": "stub", "original_file_path": "", "config": {"materialized": "view"}},
 "model.p.off": {"resource_type": "model", "name": "off", "config": {"enabled": false}},
 "model.p.broken": null,
 "test.p.1": {"resource_type": "test", "depends_on": {"nodes": ["model.p.m.v2"]}, "test_metadata": {"name": "unique_combination_of_columns", "kwargs": {"combination_of_columns": ["a", "B"]}}},
 "test.p.2": {"resource_type": "test", "attached_node": "model.p.m.v2", "test_metadata": {"name": "not_null", "kwargs": {"column_name": "a"}}},
 "test.p.3": {"resource_type": "test", "attached_node": "model.p.m.v2", "test_metadata": {"name": "not_null", "kwargs": {"column_name": "b"}}, "config": {"where": null}},
 "test.p.4": {"resource_type": "test", "attached_node": "model.p.m.v2", "test_metadata": {"name": "unique", "kwargs": {"column_name": "a || b"}}},
 "test.p.5": {"resource_type": "test", "attached_node": "model.p.m.v2", "test_metadata": {"name": "unique"}}
}}`

const resultsJSON = `{"args": {"which": "build"}, "results": [{"unique_id": "test.p.1", "status": "pass", "failures": 0}, {"unique_id": "test.p.2", "status": "pass"}, {"unique_id": "test.p.3", "status": "pass", "failures": null}]}`

func load(t *testing.T, manifest, results string) (*source.Project, error) {
	return New(fstest.MapFS{"t/manifest.json": {Data: []byte(manifest)}, "t/run_results.json": {Data: []byte(results)}}, "t/manifest.json").Project(t.Context())
}

func TestLenientDecoding(t *testing.T) {
	p, err := load(t, "\ufeff"+manifestJSON, resultsJSON)
	if err != nil || len(p.Nodes) != 3 {
		t.Fatalf("%v: %+v", err, p)
	}
	m := p.Nodes[0]
	got := fmt.Sprintln(m.Relation, m.Selector(), m.Path, m.Materialized, m.Parents, m.Config.UniqueKey, m.Config.Sort, m.SQL, m.Keys, p.Nodes[1].Kind == source.Stub, p.Nodes[2].Relation, len(p.Warnings), p.Warnings[0].Code)
	if want := "s.m_v2 m.v2 models/m.sql custom [source.p.s] [a b] [a] select 1 [{[a b] true true false}] true d.raw.events 1 skipped_node\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestOnlyWholePassedTestsProveAKey(t *testing.T) {
	for _, change := range [][2]string{
		{`"where": null`, `"where": "a > 0"`}, {`"where": null`, `"warn_if": "> 10"`}, {`"column_name": "b"`, `"column_name": "c"`},
		{`"failures": 0`, `"failures": 3`}, {`"test.p.2", "status": "pass"`, `"test.p.2", "status": "warn"`}, {`"test.p.2", "status": "pass"`, `"test.p.2", "status": "skipped"`},
		{`"build"`, `"generate"`}, {`"build"`, `"build", "empty": true`},
	} {
		p, err := load(t, strings.Replace(manifestJSON, change[0], change[1], 1), strings.Replace(resultsJSON, change[0], change[1], 1))
		if err != nil || p.Nodes[0].Keys[0].Proven {
			t.Errorf("with %s the key is still proven: %v", change[1], err)
		}
	}
}

func TestWhatIsNoManifest(t *testing.T) {
	for text, want := range map[string]string{
		"": "empty or cut off", manifestJSON[:200]: "t/manifest.json: line 2, column", "{\n  \"nodes\": {,}}": "line 2, column 13", "a,b\n": "line 1, column 1",
		"[1]": "not a dbt artifact", resultsJSON: "not a dbt manifest", `{"nodes": {"model.p.m": {"stats": {}}}}`: "not a dbt manifest",
		`{"nodes": {"a": ` + strings.Repeat("[", 20000): "depth",
	} {
		if p, err := load(t, text, resultsJSON); p != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestAManifestThatExpandsWithoutEndIsRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("unpacks 50 MB")
	}
	gzipped := func(text string) []byte {
		var b bytes.Buffer
		z := gzip.NewWriter(&b)
		_, _ = z.Write([]byte(text))
		_ = z.Close()
		return b.Bytes()
	}
	for filler, want := range map[string]string{" ": "nothing but blanks", "x": "expands to more than 300 times"} {
		data := append(gzipped(`{"nodes": "`), bytes.Repeat(gzipped(strings.Repeat(filler, 4<<20)), 750)...)
		_, err := New(fstest.MapFS{"manifest.json.gz": {Data: data}}, "manifest.json.gz").Project(t.Context())
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", filler, err)
		}
	}
}
