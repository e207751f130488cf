package prover

import (
	"fmt"
	"slices"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/dbtfile"
	"github.com/matadvisor/matadvisor/internal/slicing"
	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/source"
)

// hazardAt puts a hazard at the line of the file that a place in the compiled SQL comes from. That may be an ephemeral's.
// A negative place stands for the whole model.
func (d *Definition) hazardAt(code source.Code, pos int32, detail string) incremental.Hazard {
	n, pos := d.originOf(pos)
	line := 0
	switch {
	case pos < 0:
	case n.Template == "":
		line = sqlast.Line(n.SQL, pos)
	default:
		line = dbtfile.SourceLine(n.Template, n.SQL, pos)
	}
	return newHazard(code, n, line, detail)
}

func (d *Definition) originOf(pos int32) (*source.Node, int32) {
	query, err := d.model.Syntax()
	if err != nil {
		return d.model.Node, pos
	}
	for _, cte := range query.With {
		name, isInlined := sqlast.Ephemeral(cte.Name)
		if !isInlined || pos < cte.Query.Pos || pos >= cte.Query.End {
			continue
		}
		for _, part := range d.model.WithEphemerals()[1:] {
			if part.Node.Name != name && part.Node.Relation.Name != name {
				continue
			}
			// dbt moves the ephemeral's own ephemerals away from its start, so tokens are counted from its end.
			own := slices.DeleteFunc(sqltext.Lex(part.Node.SQL), func(t sqltext.Token) bool { return t.Is(";") })
			at := len(own) - len(sqltext.Lex(d.model.Node.SQL[pos:cte.Query.End]))
			if at < 0 || at >= len(own) {
				return part.Node, -1
			}
			return part.Node, own[at].Pos
		}
	}
	return d.model.Node, pos
}

func (d *Definition) hazardOf(o slicing.Obstacle) incremental.Hazard {
	return d.hazardAt(source.Code(o.Cause), o.Pos, fmt.Sprintf("It has %s.", o.Name))
}

// whyStopped says in a sentence what kept a key, or a cursor, from reaching the inputs.
func whyStopped(o slicing.Obstacle) string {
	switch o.Cause {
	case slicing.Aggregate:
		return "An aggregate folds rows across the values of the likeliest key."
	case slicing.Window:
		return "A window looks at rows across the values of the likeliest key."
	case slicing.OptionalSide:
		return "The likeliest key comes from the optional side of an outer join."
	case slicing.Computed:
		return "No column of the result is a plain value of an input's row."
	case slicing.ManyInputs:
		return "It reads several inputs, or one several times, so a row can leave or change with no new load time."
	case slicing.LateFilter:
		return "A filter after an aggregate or a window can remove a row that an earlier run wrote."
	default:
		return fmt.Sprintf("We have no rule for %s.", o.Name)
	}
}
