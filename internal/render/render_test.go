package render

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const hostile = "=a|*b* </script><img src=x onerror=\"document.title='run'\"> [x](http://y) @all \x1b[2J\u202e 日本語"

func page() Page {
	name := hostile + strings.Repeat("長", 90)
	table := Table{Title: "Scores", Columns: []string{"Model", "Score"}, Prose: "Why", Trend: "Rows", Bar: 1}
	table.Add(name, String(name), Number(new(0.5), 1))
	for i := range 5000 {
		table.Add("", String(fmt.Sprint("model_", i)), Number(new(int64(5000-i)), 0))
	}
	node := Node{Name: hostile}
	return Page{Warnings: []string{name}, Tables: []Table{table}, Actions: []Action{{Model: hostile, Reason: name, Config: name, Hazards: []string{hostile}, Self: node, Parents: []Node{node}}}}
}

func TestUsersTextStaysText(t *testing.T) {
	var text, markdown, csv bytes.Buffer
	type row struct {
		Name   string   `json:"name"`
		Number float64  `json:"number"`
		Key    []string `json:"key"`
		None   *int     `json:"none"`
	}
	if Text(&text, page()) != nil || Markdown(&markdown, page()) != nil || CSV([]row{{"=1+1\x1b", -2, []string{"@a", "b"}, nil}})(&csv) != nil {
		t.Fatal("a write failed")
	}
	for line := range strings.Lines(text.String()) {
		if widths.StringWidth(line) > lineWidth || strings.ContainsAny(line, "\x1b\u202e") {
			t.Errorf("%q", line)
		}
	}
	if live := regexp.MustCompile(`<|@|://|[^\\][\[\]]|a\||[^\\]\*b|\x1b`).FindString(markdown.String()); live != "" || markdown.Len() > 3000 {
		t.Errorf("%q is live in:\n%s", live, &markdown)
	}
	if want := "name,number,key,none\n'=1+1\uFFFD,-2,\"'@a,b\",\n"; csv.String() != want {
		t.Errorf("%q", &csv)
	}
}

// script uses the page as a person would, and writes what it saw into the document.
const script = `<script>(async () => {
  const $ = s => document.querySelector(s), rows = () => [...document.querySelectorAll("tbody tr")].map(r => r.cells[0].textContent);
  const seen = [rows().length];
  const sort = document.querySelectorAll("th button")[1];
  sort.click(); seen.push(rows()[1]); sort.click(); seen.push(rows()[0]);
  const filter = document.querySelectorAll("input")[1];
  filter.value = "MODEL_499"; filter.dispatchEvent(new Event("input")); seen.push(rows().length);
  const opened = new Promise(done => $(".action").addEventListener("toggle", done));
  $(".action summary").click(); await opened;
  seen.push(document.querySelectorAll(".lineage rect").length, $("pre").textContent === page.Actions[0].Config);
  $(".body button").click(); seen.push(getSelection().toString().endsWith("長"));
  const paper = () => getComputedStyle(document.body).backgroundColor, before = paper();
  $("#theme").click(); seen.push(paper() !== before, document.images.length, document.title);
  document.body.textContent = "saw " + seen.join(" ");
})()</script></body>`

func TestHTMLInABrowser(t *testing.T) {
	browser, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") != "true" {
		t.Skip("Chromium is not installed: apt-get install chromium")
	}
	var html bytes.Buffer
	file := filepath.Join(t.TempDir(), "report.html")
	if err := HTML(&html, page()); err != nil || os.WriteFile(file, bytes.Replace(html.Bytes(), []byte("</body>"), []byte(script), 1), 0o600) != nil {
		t.Fatal("the page was not written", err)
	}
	profile, _ := os.MkdirTemp("", "chromium") // not TempDir: the browser's helpers may still be writing when the test ends
	defer func() { _ = os.RemoveAll(profile) }()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--user-data-dir=" + profile, "--virtual-time-budget=5000", "--dump-dom", "file://" + file,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	out, err := exec.CommandContext(t.Context(), browser, args...).Output()
	if want := "saw 50 model_4999 model_0 11 2 true true true 0 matadvisor report"; err != nil || !bytes.Contains(out, []byte(want)) {
		t.Errorf("%v: %s", err, regexp.MustCompile(`saw .{0,100}`).Find(out))
	}
}

func TestCharactersThatReorderTextAreSpelledOut(t *testing.T) {
	const name = "a\u202eb\u2066c"
	type part struct{ Name string }
	type row struct {
		Name  string `json:"name"`
		Parts []part `json:"parts"`
	}
	var page, table strings.Builder
	if err := errors.Join(HTML(&page, Page{Warnings: []string{name}, Actions: []Action{{Model: name}}}), CSV([]row{{name, []part{{name}}}})(&table)); err != nil {
		t.Fatal(err)
	}
	for _, written := range []string{page.String(), table.String()} {
		if strings.ContainsAny(written, "\u202e\u2066") || strings.Count(written, "a[U+202E]b[U+2066]c") < 2 {
			t.Error(written)
		}
	}
}
