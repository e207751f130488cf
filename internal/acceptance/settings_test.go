package acceptance_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/matadvisor/matadvisor"
	"github.com/matadvisor/matadvisor/source"
	"github.com/matadvisor/matadvisor/source/dbt"
)

func TestBadSettingsNameTheirLineAndTheNearestKey(t *testing.T) {
	for text, want := range map[string]string{
		"var: {}":                                 `line 1: unknown key "var": did you mean "vars"?`,
		"vars:\n  plan_retire_day: 3":             `line 2: no variable is named "plan_retire_day": did you mean "plan_retire_days"?`,
		"models:\n  a:\n    curser: x":            `line 3: unknown key "curser": did you mean "cursor"?`,
		"price: {rpu: '0,375'}":                   `"0,375" is not a number`,
		"price: {rpu: 1}\nprice: {rpu: 2}":        `line 2: "rpu" is set twice`,
		"dismiss:\n- models: a":                   "line 2: a dismissal needs a reason",
		"dismiss:\n- {models: '[', reason: none}": "syntax error in pattern",
		"models: {a: {dismiss: true}}":            "give the reason in words",
		"vars: {}\n---\nprice: {rpu: 1}":          "more after the first YAML document",
		"- vars":                                  "key: value",
	} {
		c := matadvisor.DefaultConfig()
		if _, err := c.ReadSettings(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) || c.Price.RPU != 0 {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func reportWith(t *testing.T, s *scene, text string) *matadvisor.Report {
	c := matadvisor.DefaultConfig()
	must(c.ReadSettings(strings.NewReader(text)))
	return must(matadvisor.Analyze(t.Context(), s.Sources(), c))
}

func TestDeclarationsAreEvidenceUnlessTheLogSaysOtherwise(t *testing.T) {
	byEventTime := inUse("select *"+events+"«where event_at >= (select max(event_at) from THIS)»", "event_id", "", true)
	same(t, "a source's cursor", "sound", auditVerdict(reportWith(t, byEventTime, "sources: {raw.events: {cursor: event_at}}").Audits[0]))
	same(t, "a model's cursor", "sound", auditVerdict(reportWith(t, byEventTime, "models: {fct: {cursor: event_at}}").Audits[0]))
	accepted := reportWith(t, byEventTime, "models: {fct: {accept: {event_time_filter: late rows do not matter}}}").Audits[0]
	same(t, "accepted", "accepted event_time_filter late rows do not matter", auditVerdict(accepted)+" "+accepted.Hazards[0].Accepted)

	unseen := inUse("select *"+events+"«where "+newLoads+"»", "event_id", "", true)
	unseen.Log = slices.DeleteFunc(unseen.Log, func(s source.Statement) bool { return s.User == "loader" })
	same(t, "no loads", "may_drift changing_key", auditVerdict(unseen.report().Audits[0]))
	unseen.node("raw.events").Settings.AppendOnly = true
	same(t, "append-only", "sound", auditVerdict(unseen.report().Audits[0]))
	unseen.every(1, "loader", "delete from raw.events where amount = 0", "")
	same(t, "append-only, and deleted from", "drifts upstream_deletes", auditVerdict(unseen.report().Audits[0]))
}

func TestDismissalsPickByNameTagOrPattern(t *testing.T) {
	s := shopScene(14).totals(4, 100, totalsPlan)
	s.node("marts.region_totals").Tags = []string{"live"}
	for picks, actions := range map[string]int{"models: region_totals": 0, "tags: [live]": 0, "models: 'models/marts/*'": 0, "models: 'reg*'": 0, "models: other": 1} {
		r := reportWith(t, s, "dismiss: [{"+picks+", reason: it must be live}]")
		same(t, picks, []int{actions, 1 - actions}, []int{len(r.Plan.Actions), len(r.Dismissed)})
		same(t, picks+" picks nothing", actions == 1, r.Has(source.UnknownModel))
	}
	r := reportWith(t, s, "dismiss: {models: '*', codes: bound_view_on_source, reason: the loader never alters}")
	if !s.report().Has("bound_view_on_source") || r.Has("bound_view_on_source") || len(r.Plan.Actions) != 1 {
		t.Errorf("%+v", r.Dismissed)
	}
	c := matadvisor.DefaultConfig()
	must(c.ReadSettings(strings.NewReader("models: {region_totals: {accept: {windw: fine}}}")))
	if _, err := matadvisor.Analyze(t.Context(), s.Sources(), c); err == nil || !strings.Contains(err.Error(), `did you mean "window"`) {
		t.Error(err)
	}
}

func TestAManifestsMetaIsRead(t *testing.T) {
	read := func(meta string) (*source.Project, error) {
		manifest := `{"groups": {"group.p.g": {"name": "g", "owner": {"name": null, "email": "team@example.com"}}}, "nodes": {
			"model.p.a": {"resource_type": "model", "name": "a", "group": "g", "config": {"meta": ` + meta + `}}}}`
		return dbt.New(fstest.MapFS{"m.json": {Data: []byte(manifest)}}, "m.json").Project(t.Context())
	}
	n := must(read(`{"matadvisor": {"dismiss": "live \ud83d\ude00", "unique_key": "a, b", "max_stale_hours": 6}}`)).Nodes[0]
	same(t, "settings", source.NodeSettings{Dismiss: "live 😀", UniqueKey: []string{"a", "b"}, MaxStaleHours: new(6.0)}, n.Settings)
	same(t, "owners", []string{"g", "team@example.com", "finance"}, []string{n.Group, n.Owner, must(read(`{"owner": "finance"}`)).Nodes[0].Owner})
	_, err := read(`{"matadvisor": {"dismis": "x"}}`)
	same(t, "error", `m.json: meta.matadvisor of model.p.a: unknown key "dismis": did you mean "dismiss"?`, err.Error())
}

func TestTheManualsSettingsAreValid(t *testing.T) {
	_, page, _ := strings.Cut(string(must(os.ReadFile("docs/nightly.md"))), "## Settings")
	c := matadvisor.DefaultConfig()
	paths := must(c.ReadSettings(strings.NewReader(regexp.MustCompile("(?s)```yaml\n(.*?)```").FindStringSubmatch(page)[1])))
	same(t, "paths", matadvisor.Paths{Manifest: "target", History: "history", Project: "."}, paths)
	same(t, "names", []string{"loaded_at", "landed_at"}, c.Incremental.LoadNames)
	same(t, "bound views", false, must(matadvisor.Analyze(t.Context(), shop(), c)).Has("bound_view_on_source"))
}
