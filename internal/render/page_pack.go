package render

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/report"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/source"
)

// A model's page shows this many readers. Its days are left out if all models' together would be more than mostDayFigures.
const mostReaders, mostDayFigures = 10, 600_000

// noNode stands for no place in a page's Nodes.
const noNode = -1

func pageOf(r *report.Report) *page {
	p := &page{
		Project: r.Project, AsOf: r.AsOf, Coverage: r.Coverage, Summary: r.Summarize(), Rollups: r.Rollups, Regressions: r.Regressions,
		Outcomes: r.Outcomes, Capacity: r.Capacity, Warnings: r.Warnings, Dismissed: r.Dismissed, Terms: terms, Soundness: soundnessInWords,
		command: r.Command, places: map[source.NodeID]int{}, sentences: map[string]int{},
	}
	p.Headline, p.ForReview, p.LeftAlone = strings.TrimSuffix(headline(r, p.Summary), "."), leftForReview(p.Summary), unaddressedInWords(r, p.Summary)
	p.HowToPrice, p.HowToLog, p.PatchAll = howToPrice(r.Command), howToSupplyALog(r.Command), applyCommand(r.Command)
	p.Lead = leading(p.Summary)
	for _, group := range r.Unaddressed {
		p.Unaddressed = append(p.Unaddressed, pageCause{group.Cause, group.Why, group.Remedy, group.Tables, group.Seconds})
	}
	if r.Cost != nil {
		p.Bill = new(*r.Cost)
		p.Bill.Models = nil
	}
	if c := r.Changes; c != nil {
		p.Changes = &changeCounts{c.Since, len(c.New), len(c.Applied), len(c.Dismissed), len(c.NoLongerPays)}
	}
	p.addModels(r)
	p.addJudgements(r)
	for _, f := range r.Plan.Flows {
		p.Flows = append(p.Flows, [3]float64{float64(p.placeOf(f.View)), float64(p.placeOf(*cmp.Or(f.For, new(source.NodeID)))), rounded(f.Seconds)})
	}
	for i := range r.Plan.Actions {
		p.Actions = append(p.Actions, p.inFull(&r.Plan.Actions[i]))
	}
	for i := range r.Plan.Suggestions {
		p.Suggestions = append(p.Suggestions, p.inShort(&r.Plan.Suggestions[i]))
	}
	for _, f := range r.Findings {
		packed := pageFinding{pageHazard: pageHazard{f.Code, p.prose(f.Message), p.prose(f.Fix)}, Severity: string(f.Severity), Node: p.placeOf(f.Model), IsNamed: namesItsModel(f)}
		if f.Model == "" {
			packed.Relation = f.Relation.String()
		}
		p.Findings = append(p.Findings, packed)
	}
	return p
}

// rounded keeps more digits than are shown.
func rounded(f float64) float64 {
	scale := 1e3
	if math.Abs(f) >= 10 {
		scale = 10
	}
	return math.Round(f*scale) / scale
}

func (p *page) placeOf(id source.NodeID) int {
	if id == "" {
		return noNode
	}
	place, isKnown := p.places[id]
	if !isKnown {
		place = len(p.Nodes)
		p.places[id], p.Nodes = place, append(p.Nodes, pageNode{ID: id, Name: nameIn(id)})
	}
	return place
}

func (p *page) text(s string) int {
	place, isKnown := p.sentences[s]
	if !isKnown {
		place = len(p.Texts)
		p.sentences[s], p.Texts = place, append(p.Texts, s)
	}
	return place
}

func (p *page) prose(s string) prose {
	packed := prose{}
	for sentence := range strings.SplitAfterSeq(s, ". ") {
		packed = append(packed, p.text(sentence))
	}
	return packed
}

func (p *page) addModels(r *report.Report) {
	for _, m := range r.Models {
		p.placeOf(m.ID)
	}
	decisions := r.Decisions()
	// The costliest models come first, so it is the cheapest that go without their days.
	figuresLeft := mostDayFigures
	for i := range r.Models {
		m := &r.Models[i]
		n := pageNode{
			ID: m.ID, Name: m.Name, Materialized: cmp.Or(m.Materialized, "model"), Relation: m.Relation.String(), Path: m.Path, Folder: p.prose(m.Folder()),
			Owner: m.Owner, Group: m.Group, Tags: m.Tags, Time: [3]float64{rounded(m.BuildSeconds), rounded(m.ReadSeconds), rounded(m.TestSeconds)},
			USD: m.USD, Decided: decisions[m.ID].Decided, Why: p.prose(decisions[m.ID].Reason),
			Cause: decisions[m.ID].Cause, Since: m.Since,
		}
		if n.Decided == plan.ToConsider {
			n.Suggests = changeInWords(decisions[m.ID].Kind, m.Materialized)
		}
		if m.WeeklyGrowth != nil && m.Seconds() >= 1 {
			n.Growth = new(rounded(*m.WeeklyGrowth))
		}
		for _, parent := range m.Parents {
			n.Parents = append(n.Parents, p.placeOf(parent))
		}
		for _, reader := range m.Readers[:min(len(m.Readers), mostReaders)] {
			n.Readers = append(n.Readers, [4]float64{float64(p.text(reader.User)), float64(p.text(reader.Application)), rounded(reader.Reads), rounded(reader.Seconds)})
		}
		if len(m.Days) > 0 && figuresLeft > 0 {
			n.Days = p.daysOf(m.Days)
			figuresLeft -= len(n.Days)
		}
		p.Nodes[p.places[m.ID]] = n
	}
}

func (p *page) daysOf(days []cost.Day) []float64 {
	figures := make([]float64, 3*len(p.Summary.Days))
	for _, d := range days {
		place, _ := slices.BinarySearchFunc(p.Summary.Days, d, func(a, b cost.Day) int { return cmp.Compare(a.Date, b.Date) })
		for i, seconds := range []float64{d.BuildSeconds, d.ReadSeconds, d.TestSeconds} {
			figures[3*place+i] = math.Round(seconds*10) / 10
		}
	}
	return figures
}

// addJudgements adds the scores, which mean nothing without a log, and the audits.
func (p *page) addJudgements(r *report.Report) {
	for _, a := range r.Audits {
		place := p.placeOf(a.ID)
		p.Nodes[place].Audit = &pageAudit{a.Verdict, a.WastedSeconds, p.hazards(a.Hazards)}
	}
	if !p.Summary.IsMeasured {
		return
	}
	for _, v := range r.Views {
		place := p.placeOf(v.ID)
		p.Nodes[place].Score = &pageScore{new(rounded(v.CompositeScore)), p.prose(string(v.Recommendation))}
	}
	for _, t := range r.Tables {
		place := p.placeOf(t.ID)
		p.Nodes[place].Score = &pageScore{t.WasteScore, p.prose(string(t.Tier))}
	}
}

func (p *page) hazards(hazards []incremental.Hazard) (packed []pageHazard) {
	for _, h := range hazards {
		packed = append(packed, pageHazard{h.Code, p.prose(h.Message), p.prose(h.Remedy)})
	}
	return packed
}

func (p *page) inShort(a *plan.Action) pageAction {
	return pageAction{
		Node: p.placeOf(a.ID), Kind: a.Kind, Change: changeInWords(a.Kind, a.Materialized), Saving: a.Saving, Readiness: a.Readiness,
		Confidence: strings.ToLower(string(a.Confidence)), MendsRows: a.MendsRows, Reason: p.prose(a.Reason),
	}
}

func (p *page) inFull(a *plan.Action) pageAction {
	packed := p.inShort(a)
	if a.Test != nil {
		tested := p.placeOf(a.Test.Tested)
		p.Nodes[packed.Node] = pageNode{ID: a.ID, Name: a.Name, Parents: []int{tested}, Decided: plan.ToChange, Why: p.prose(a.Reason)}
	}
	packed.Diff, packed.Rollout, packed.Refresh = a.Diff, a.Rollout, a.Refresh
	if a.Diff == nil {
		packed.Config = configOf(a)
	}
	packed.Patch, packed.Caveats = patchCommand(p.command, a), caveats(a, report.Month, "a month")
	for _, sentence := range runInWords(a.Incremental) {
		packed.Run = append(packed.Run, p.prose(sentence))
	}
	for _, premise := range a.Premises {
		why := *cmp.Or(premise.Evidence, premise.Missing, new(""))
		packed.Premises = append(packed.Premises, pagePremise{p.prose(premise.Statement), premise.Evidence != nil, p.prose(why), stepsOf(p.command, a, &premise)})
	}
	for _, assumption := range a.Assumptions {
		packed.Assumptions = append(packed.Assumptions, p.prose(assumption))
	}
	if config := a.Incremental; config != nil {
		packed.Hazards = p.hazards(notesOf(config))
		for _, guard := range config.Guards {
			packed.Guards = append(packed.Guards, guard.Name)
		}
	}
	return packed
}
