package prover

import (
	"cmp"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/internal/slicing"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/source"
)

func names(c incremental.Config) evidence.Names {
	return evidence.Names{Update: c.UpdateNames, Load: c.LoadNames, Event: c.EventNames}
}

// FilterColumns ranks a table's dates and timestamps as the column of an incremental filter, by their names
// alone: a loader's stamp, a load time, an update time, an event time, and then any other. A config goes by
// the stored columns that they come from.
func FilterColumns(columns []source.Column, c incremental.Config) []source.Column {
	times := slices.DeleteFunc(slices.Clone(columns), func(col source.Column) bool { return !col.Class().IsTime() })
	role := func(col source.Column) evidence.Role { return names(c).RoleOf("", col.Name) }
	slices.SortStableFunc(times, func(a, b source.Column) int { return cmp.Compare(role(a), role(b)) })
	return times
}

// Grain returns the columns that the model's SQL groups by, or nil. It is the first candidate for a key.
func Grain(t Table) (names []string) {
	t.define()
	rows, err := t.Definition.model.Rows()
	if err != nil {
		return nil
	}
	for _, column := range rows.Grain() {
		names = append(names, column.Name)
	}
	return names
}

// ChangingColumns returns the columns whose value the SQL or the log shows to change for a row. None can be part of a key.
func ChangingColumns(t Table, c incremental.Config) (names []string) {
	t.define()
	rows, err := t.Definition.model.Rows()
	if err != nil {
		return nil
	}
	q, unsupported := rel.LowerWith(rows, rel.Options{Through: seesThrough})
	if unsupported != nil {
		return nil
	}
	isSet := func(column *rel.Column) bool {
		scan, isStored := column.Of.(*rel.Scan)
		return isStored && t.stored(scan.Table, scan.Node, c).FixedSoFar([]string{column.Name}).Ground == evidence.IsSet
	}
	for _, column := range t.Columns {
		own := q.Column(strings.ToLower(column.Name))
		if own != nil && (slicing.DependsOnOthers(rel.Reference(own)) || slices.ContainsFunc(slicing.Reads(rel.Reference(own)), isSet)) {
			names = append(names, column.Name)
		}
	}
	return names
}

func keyGroup(c incremental.Config, name string) int {
	name = strings.ToLower(name)
	return slices.IndexFunc(c.KeyNames, func(patterns []string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			suffix, wild := strings.CutPrefix(pattern, "*")
			return name == pattern || wild && strings.HasSuffix(name, suffix)
		})
	})
}

// KeyCandidates ranks the columns whose names suggest a key. A name proves nothing.
func KeyCandidates(columns []source.Column, c incremental.Config) []string {
	names := []string{}
	for _, col := range columns {
		if class := col.Class(); !class.IsTime() && groupable(class) && keyGroup(c, col.Name) >= 0 {
			names = append(names, col.Name)
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(keyGroup(c, a), keyGroup(c, b)) })
	return names
}

func groupable(class source.TypeClass) bool {
	return class != source.Float && class != source.Boolean && class != source.Opaque
}

// KeyParts ranks the columns that may be part of a composite key: the candidates, then the rest,
// with measures and long text last.
func KeyParts(columns []source.Column, c incremental.Config) []string {
	parts := KeyCandidates(columns, c)
	var last []string
	for _, col := range columns {
		switch class := col.Class(); {
		case !groupable(class), class == source.Timestamp, class == source.TimestampTZ, keyGroup(c, col.Name) >= 0 && class != source.Date:
		case isPayload(col):
			last = append(last, col.Name)
		default:
			parts = append(parts, col.Name)
		}
	}
	return append(parts, last...)
}

// isPayload reports whether a column looks like a measure or long text, which is only unique by accident.
func isPayload(col source.Column) bool {
	const defaultWidth = 256
	if col.Class() == source.Decimal && !strings.HasSuffix(col.Type, ",0)") || col.MaxLength > defaultWidth {
		return true
	}
	return slices.ContainsFunc(strings.Split(strings.ToLower(col.Name), "_"), func(word string) bool {
		return strings.Contains(" amount price cost quantity qty total count sum revenue spend balance score description comment notes body payload message ", " "+word+" ")
	})
}
