package incremental

import (
	"cmp"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/source"
)

// The groups of filter column, by what the name says of the time that it holds.
const (
	updateTime = iota
	loadTime
	eventTime
	otherTime
)

func (c Config) filterGroup(name string) int {
	name = strings.ToLower(name)
	for group, parts := range [][]string{c.UpdateNames, c.LoadNames, c.EventNames} {
		if slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(name, part) }) {
			return group
		}
	}
	return otherTime
}

// FilterColumns ranks a table's dates and timestamps as the column of an incremental filter.
func FilterColumns(columns []source.Column, c Config) []source.Column {
	times := slices.DeleteFunc(slices.Clone(columns), func(col source.Column) bool { return !col.Class().IsTime() })
	slices.SortStableFunc(times, func(a, b source.Column) int { return cmp.Compare(c.filterGroup(a.Name), c.filterGroup(b.Name)) })
	return times
}

func (c Config) keyGroup(name string) int {
	name = strings.ToLower(name)
	return slices.IndexFunc(c.KeyNames, func(patterns []string) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			suffix, wild := strings.CutPrefix(pattern, "*")
			return name == pattern || wild && strings.HasSuffix(name, suffix)
		})
	})
}

// KeyCandidates ranks the columns whose names suggest a key. A name proves nothing.
func KeyCandidates(columns []source.Column, c Config) []string {
	names := []string{}
	for _, col := range columns {
		if class := col.Class(); !class.IsTime() && groupable(class) && c.keyGroup(col.Name) >= 0 {
			names = append(names, col.Name)
		}
	}
	slices.SortStableFunc(names, func(a, b string) int { return cmp.Compare(c.keyGroup(a), c.keyGroup(b)) })
	return names
}

func groupable(class source.TypeClass) bool {
	return class != source.Float && class != source.Boolean && class != source.Opaque
}

// KeyParts ranks the columns that may be part of a composite key: the candidates, then the rest,
// with measures and long text last.
func KeyParts(columns []source.Column, c Config) []string {
	parts := KeyCandidates(columns, c)
	var last []string
	for _, col := range columns {
		switch class := col.Class(); {
		case !groupable(class), class == source.Timestamp, class == source.TimestampTZ, c.keyGroup(col.Name) >= 0 && class != source.Date:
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
