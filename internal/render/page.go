package render

import (
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/materialization/outcome"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks/capacity"
	"github.com/matadvisor/matadvisor/redshiftquirks/check"
	"github.com/matadvisor/matadvisor/source"
)

// page is the data that the HTML report's script reads. What is small has the form of the JSON report. What
// has a row for each model is packed: it names a model by its place in Nodes, and a sentence by its place in Texts.
type page struct {
	Project  string           `json:"project"`
	Start    source.NodeID    `json:"start"`
	AsOf     time.Time        `json:"as_of"`
	Coverage lineage.Coverage `json:"coverage"`
	Summary  plan.Summary     `json:"summary"`

	Rollups     cost.Rollups      `json:"rollups"`
	Regressions []cost.Regression `json:"regressions"`
	Outcomes    outcome.Outcomes  `json:"outcomes"`
	Capacity    capacity.Report   `json:"capacity"`
	Bill        *cost.Report      `json:"bill"`
	Warnings    []source.Warning  `json:"warnings"`
	Dismissed   []check.Dismissed `json:"dismissed"`
	Changes     *changeCounts     `json:"changes"`

	// These are sentences and commands that the text forms have too.
	Headline   string `json:"headline"`
	ForReview  string `json:"for_review"`
	LeftAlone  string `json:"left_alone"`
	HowToPrice string `json:"how_to_price"`
	HowToLog   string `json:"how_to_log"`
	PatchAll   string `json:"patch_all"`

	Lead        plan.Total  `json:"lead"`
	Unaddressed []pageCause `json:"unaddressed"`

	Terms     map[string]string                `json:"terms"`
	Soundness map[incremental.Soundness]string `json:"soundness"`

	Nodes       []pageNode    `json:"nodes"`
	Texts       []string      `json:"texts"`
	Flows       [][3]float64  `json:"flows"` // the view, whom it is for or -1, and seconds a day
	Actions     []pageAction  `json:"actions"`
	Suggestions []pageAction  `json:"suggestions"`
	Findings    []pageFinding `json:"findings"`

	command   *plan.Command
	places    map[source.NodeID]int
	sentences map[string]int
}

// pageCause is a plan.Unaddressed without its models, as each of those names its cause.
type pageCause struct {
	Cause   source.Code `json:"cause"`
	Why     string      `json:"why"`
	Remedy  string      `json:"remedy"`
	Tables  int         `json:"tables"`
	Seconds float64     `json:"seconds"`
}

type changeCounts struct {
	Since        time.Time `json:"since"`
	New          int       `json:"new"`
	Applied      int       `json:"applied"`
	Dismissed    int       `json:"dismissed"`
	NoLongerPays int       `json:"no_longer_pays"`
}

// prose is sentences, as places in Texts. Most come again and again.
type prose []int

// pageNode is a model or, with only an id and a name, something that models read.
type pageNode struct {
	ID           source.NodeID          `json:"id"`
	Name         string                 `json:"name"`
	Materialized source.Materialization `json:"as,omitzero"`
	Relation     string                 `json:"relation,omitzero"`
	Path         string                 `json:"path,omitzero"`
	Folder       prose                  `json:"folder,omitempty"`
	Owner        string                 `json:"owner,omitzero"`
	Group        string                 `json:"group,omitzero"`
	Tags         []string               `json:"tags,omitempty"`
	Parents      []int                  `json:"parents,omitempty"`
	// Time is seconds a day of builds, reads and tests. Days has those three for each of the summary's days.
	Time     [3]float64   `json:"time,omitzero"`
	Days     []float64    `json:"days,omitempty"`
	USD      *float64     `json:"usd,omitzero"`
	Growth   *float64     `json:"growth,omitzero"`
	Readers  [][4]float64 `json:"readers,omitempty"` // user, application, reads and seconds a day
	Decided  plan.Decided `json:"decided,omitzero"`
	Suggests string       `json:"suggests,omitzero"`
	Cause    source.Code  `json:"cause,omitzero"`
	Since    *time.Time   `json:"since,omitzero"`
	Why      prose        `json:"why,omitempty"`
	Score    *pageScore   `json:"score,omitzero"`
	Audit    *pageAudit   `json:"audit,omitzero"`
}

type pageScore struct {
	Value *float64 `json:"value"`
	Says  prose    `json:"says"`
}

type pageAudit struct {
	Verdict incremental.Soundness `json:"verdict"`
	Wasted  *float64              `json:"wasted,omitzero"`
	Hazards []pageHazard          `json:"hazards,omitempty"`
}

type pageHazard struct {
	Code    source.Code `json:"code"`
	Message prose       `json:"message"`
	Remedy  prose       `json:"fix"`
}

type pageFinding struct {
	pageHazard
	Severity string `json:"severity"`
	Node     int    `json:"node"`
	Relation string `json:"relation,omitzero"`
	// IsNamed says that the message begins with the model's name.
	IsNamed bool `json:"is_named,omitzero"`
}

type pagePremise struct {
	Statement prose  `json:"statement"`
	Holds     bool   `json:"holds"`
	Why       prose  `json:"why"`
	Steps     []step `json:"steps,omitempty"`
}

type pageAction struct {
	Node   int       `json:"node"`
	Kind   plan.Kind `json:"kind"`
	Change string    `json:"change"`
	plan.Saving
	Readiness   incremental.Readiness `json:"readiness"`
	Confidence  string                `json:"confidence"`
	MendsRows   bool                  `json:"mends_rows,omitzero"`
	Reason      prose                 `json:"reason"`
	Premises    []pagePremise         `json:"premises,omitempty"`
	Hazards     []pageHazard          `json:"hazards,omitempty"`
	Assumptions []prose               `json:"assumptions,omitempty"`
	Caveats     []string              `json:"caveats,omitempty"`
	Run         []prose               `json:"run,omitempty"`
	Guards      []string              `json:"guards,omitempty"`
	// Config is given only where there is no Diff.
	Diff    *string `json:"diff,omitzero"`
	Config  string  `json:"config,omitzero"`
	Patch   string  `json:"patch,omitzero"`
	Rollout *string `json:"rollout,omitzero"`
	Refresh *string `json:"refresh,omitzero"`
}

func (p *page) title() string { return strings.TrimPrefix(p.Project+": matadvisor report", ": ") }
