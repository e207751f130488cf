package planner

import (
	"slices"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// This file picks among the sliced configs of a model. All of them are exact, so only the price decides.

// tune gives each table its cheapest sliced config. Children go first, as a parent with their key spares them a fingerprint.
func (p *planner) tune() {
	for i := range slices.Backward(p.nodes) {
		if p.mayBeSliced(i) {
			p.chooseKey(i)
		}
	}
	for i := range p.nodes {
		if p.mayBeSliced(i) {
			p.chooseTellers(i)
			p.chooseChecks(i)
		}
	}
}

func (p *planner) mayBeSliced(i int) bool {
	f := &p.facts[i]
	return p.nodes[i].Is(source.AsTable) && f.isSliced() && f.trend.known && f.runs > 0
}

// rangeInScans is what a read of recent rows is taken to cost before it is known whether its table will be sorted for that.
const rangeInScans = 0.5

// secondsWith is what a day of a model's runs takes under a config, if all the parents that can tell it their changes do.
func (p *planner) secondsWith(i int, config *incremental.Recommendation, s scenario) float64 {
	f := &p.facts[i]
	own := f.config
	defer func() { f.config = own }()
	f.config = config
	o := p.sliced(i, s, plan.TableToIncremental)
	seconds := o.computed.seconds + o.fixed
	for place, extra := range o.extra {
		// A view among its inputs may be stored by the same plan, so each read of one counts as a scan of a table.
		seconds += (extra.scans + extra.searches + extra.ranges*rangeInScans) * p.rowsOf(f.parents[place]) * s.expense(p.Usage.Rates.Read)
	}
	return seconds
}

// worthAChange is the most that another config may cost, as a share of the likeliest one. The estimates are rough.
const worthAChange = 0.9

func (p *planner) chooseKey(i int) {
	f := &p.facts[i]
	net := func(config *incremental.Recommendation) float64 {
		return p.cautiousSeconds(i, config) - p.sparedForChildren(i, config.Spec.Key)
	}
	others := f.config.Variants
	f.config = p.bestSize(i, *f.config)
	least := net(f.config) - (1-worthAChange)*p.cautiousSeconds(i, f.config)
	for _, other := range others {
		sized := p.bestSize(i, other)
		isSkippedEnough := len(other.Spec.Key) > 0 || p.runMix(i, other.Spec, f.runs, pessimistic).whole <= mostSlices
		if seconds := net(sized); seconds < least && isSkippedEnough {
			f.config, least = sized, seconds
		}
	}
}

// withEachSize returns a config with slices of several sizes.
func withEachSize(config incremental.Recommendation) (sized []incremental.Recommendation) {
	if len(config.Spec.Key) == 0 {
		return nil
	}
	for _, rows := range []int{4, 16, 64, 256} {
		slices := *config.Spec.Slices
		slices.SliceRows = rows
		sized = append(sized, config.WithSlices(slices))
	}
	return sized
}

// cautiousSeconds weighs the worst case as much as the expected one, as slices that are too large turn every run into a whole build.
func (p *planner) cautiousSeconds(i int, config *incremental.Recommendation) float64 {
	return (p.secondsWith(i, config, expected) + p.secondsWith(i, config, pessimistic)) / 2
}

func (p *planner) bestSize(i int, config incremental.Recommendation) *incremental.Recommendation {
	best, least := &config, worthAChange*p.cautiousSeconds(i, &config)
	for _, other := range withEachSize(config) {
		if took := p.cautiousSeconds(i, &other); took < least {
			best, least = &other, took
		}
	}
	return best
}

// sparedForChildren is what a day of its children's fingerprints of a model takes, of those that go by some key.
func (p *planner) sparedForChildren(i int, key []string) (seconds float64) {
	for _, child := range p.Graph.Children(p.nodes[i].ID) {
		j := p.index[child.ID]
		if !p.mayBeSliced(j) {
			continue
		}
		for _, input := range p.facts[j].config.Spec.Slices.Inputs {
			if input.Name == string(p.nodes[i].ID) && isKeyedBy(input, key) {
				seconds += p.facts[j].runs * p.rowsOf(i) * (1 + p.scansToPrint(i, input)) * p.Usage.Rates.Read.Mid
			}
		}
	}
	return seconds
}

func isKeyedBy(input source.SliceInput, columns []string) bool {
	return len(columns) > 0 && !input.Unwatched && slices.Equal(input.Key, mapped(columns, redshiftquirks.QuoteNameIfNeeded))
}

// slicesOfParent returns the config that a model has, or would get, if its seal can be trusted to tell all its changes. Else it is nil.
func (p *planner) slicesOfParent(j int) *source.Slices {
	switch n := p.nodes[j]; {
	case n.Config.Hooks || p.Usage.Relation(n.Relation).ExternalDML.Total() > 0:
		return nil
	case n.Is(source.AsSliced) && p.Audits[n.ID].Verdict == incremental.Sound && !p.Audits[n.ID].ComputesAll:
		return n.Config.Slices
	case p.mayBeSliced(j) && p.facts[j].config.Readiness.IsSettled():
		return p.facts[j].config.Spec.Slices
	}
	return nil
}

// chooseTellers has each parent with the model's key tell it what has changed, unless that would make it compute much more.
func (p *planner) chooseTellers(i int) {
	f := &p.facts[i]
	for at, input := range f.config.Spec.Slices.Inputs {
		j, isKnown := p.index[source.NodeID(input.Name)]
		if !isKnown || input.Recent != nil || p.slicesOfParent(j) == nil || !isKeyedBy(input, p.slicesOfParent(j).Key) {
			continue
		}
		config := *f.config.Spec.Slices
		config.Inputs = slices.Clone(config.Inputs)
		config.Inputs[at].Told = p.slicesOfParent(j).Key
		if told := new(f.config.WithSlices(config)); p.secondsWith(i, told, expected) < p.secondsWith(i, f.config, expected) {
			f.config = told
		}
	}
}

// tells reports whether one model is to tell another which slices it has written.
func (p *planner) tells(parent, child int) bool {
	isTold := func(input source.SliceInput) bool {
		return input.Told != nil && input.Name == string(p.nodes[parent].ID)
	}
	return p.facts[child].isSliced() && slices.ContainsFunc(p.facts[child].config.Spec.Slices.Inputs, isTold)
}

// chooseChecks lists the tests that cost less as a part of the model's runs.
func (p *planner) chooseChecks(i int) {
	f, n := &p.facts[i], p.nodes[i]
	config, mix := *f.config.Spec.Slices, p.runMix(i, f.config.Spec, f.runs, expected)
	for _, test := range f.checks {
		_, hasColumn := source.FindColumn(p.Graph.Columns(n), test.Check.Column)
		mayCheck := hasColumn && test.Check.Kind != source.Relationships && !n.Config.Hooks && !hasFailed(n, test.Check) && !p.isProvable(test.ID)
		if mayCheck && p.sparedByCheck(i, test.ID, mix, expected) > 0 {
			config.Tests = append(config.Tests, test.ID)
		}
	}
	if config.Tests != nil {
		f.config = new(f.config.WithSlices(config))
	}
}
