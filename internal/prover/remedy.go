package prover

import (
	"fmt"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/emit"
	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/source"
)

// remedies lists the settings that would settle a premise. There is none where the evidence is against it.
func (t *Table) remedies(p evidence.Premise, open []incremental.Hazard) (remedies []incremental.Remedy) {
	if declaration, exists := t.declarationFor(p); exists {
		remedies = append(remedies, declaration)
	}
	acceptance := incremental.Remedy{When: "If you have checked that, or can live with it"}
	for _, h := range open {
		switch lines := emit.Acceptance(&t.Node, h.Code); {
		case h.Severity == incremental.Block:
			return nil
		case h.Severity == incremental.NeedsReview && !strings.Contains(acceptance.Settings, lines):
			acceptance.Settings += lines
		}
	}
	return append(remedies, acceptance)
}

// declarationFor returns the setting that is itself evidence for a premise, if there is one.
func (t *Table) declarationFor(p evidence.Premise) (remedy incremental.Remedy, exists bool) {
	table, columns := shortName(p.Relation), strings.Join(p.Columns, " and ")
	if p.Ground == evidence.Untested && p.Relation == t.Node.Relation {
		var key []string
		for _, column := range p.Columns {
			key = append(key, emit.YAMLText(column))
		}
		remedy.When = fmt.Sprintf("If %s is its key, and never changes for a row", columns)
		remedy.Settings = emit.NodeSetting(&t.Node, "unique_key", "["+strings.Join(key, ", ")+"]")
		return remedy, true
	}
	input := t.Definition.graph.Owner(p.Relation)
	if input == nil || input.Kind != source.Source {
		return remedy, false
	}
	isAboutWrites := p.Claim == evidence.RowsStay || p.Claim == evidence.OnlyAppended || p.Claim == evidence.ColumnsFixed
	isUnseen := p.Ground == evidence.LoadsUnseen || p.Ground == evidence.OneUser || p.Ground == evidence.MeantToChange
	switch {
	case p.Claim == evidence.CursorMoves && len(p.Columns) == 1:
		remedy.When = fmt.Sprintf("If %s moves forward whenever a row of %s is added or changed", columns, table)
		remedy.Settings = emit.NodeSetting(input, "cursor", emit.YAMLText(columns))
	case isAboutWrites && isUnseen:
		remedy.When = fmt.Sprintf("If no row of %s is ever updated or deleted", table)
		remedy.Settings = emit.NodeSetting(input, "append_only", "true")
	}
	return remedy, remedy.Settings != ""
}
