package proof

import (
	"slices"

	"github.com/matadvisor/matadvisor/internal/sqlbind"
)

// branches is the rule for a column of a UNION. Each branch's feeds are tracked by that branch's time.
func (p *Prover) branches(value *valueFacts, r *sqlbind.Rows, operands []*valueFacts) {
	// A time from elsewhere could push the watermark ahead.
	isStray := func(branch *valueFacts) bool { return len(branch.stamps) == 0 && !branch.constant }
	isUnlabelled := func(branch *valueFacts) bool { return branch.literal == "" && branch.labels == nil }
	hasStamps, hasLabels := !slices.ContainsFunc(operands, isStray), !slices.ContainsFunc(operands, isUnlabelled)
	for i, branch := range operands {
		value.nullable = value.nullable || len(branch.reads) == 0
		if hasStamps {
			value.stamps = merge(value.stamps, branch.stamps)
			value.bucket = longerUnit(value.bucket, branch.bucket)
		}
		if hasLabels {
			value.labels = append(value.labels, p.labelsOf(r.Inputs[i], branch)...)
		}
	}
	if len(value.labels) >= maxFacts {
		value.labels = nil
	}
}

func (p *Prover) labelsOf(input *sqlbind.Input, branch *valueFacts) (labels []label) {
	if branch.literal == "" {
		return branch.labels
	}
	for i := range p.rowsOf(input.Rows).feeds {
		labels = append(labels, label{p.offsets[input] + i, branch.literal})
	}
	return labels
}
