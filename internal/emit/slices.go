package emit

import (
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/slicing"
	"github.com/matadvisor/matadvisor/internal/sql/rel"
	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/internal/sqlbind"
	"github.com/matadvisor/matadvisor/source"
)

// Sliced is a plan in the terms of the macro.
type Sliced struct {
	Config source.Slices
	// Scans holds one scan of each of the config's inputs. It is nil for one that the result does not depend on.
	Scans []*rel.Scan
	// Uses holds the use of each of those scans.
	Uses []*slicing.Use
	// Relations says how the SQL names each input that dbt knows.
	Relations map[string]string

	model  *sqlbind.Model
	tables map[int32]*sqlast.Table
}

// Slices writes a plan for a model whose ephemerals are flat. It leaves Proven and the fields after Inputs to the caller.
func Slices(m *sqlbind.Model, plan slicing.Plan) *Sliced {
	s := &Sliced{Config: source.Slices{Key: []string{}, Inputs: []source.SliceInput{}}, Relations: map[string]string{}, model: m, tables: map[int32]*sqlast.Table{}}
	query, _ := m.Syntax()
	sqlast.Inspect(query, func(n sqlast.Node) bool {
		if table, ok := n.(*sqlast.Table); ok {
			s.tables[table.Pos] = table
		}
		return true
	})
	for _, column := range plan.Key {
		s.Config.Key = append(s.Config.Key, column.Name)
	}
	entries := map[*slicing.Use]int{}
	for _, use := range plan.Uses {
		entries[use] = s.add(use, entries[use.From.Use]+1)
	}
	tokens := tokensOf(m.Node.SQL)
	for i := range s.Config.Inputs {
		if s.Config.Inputs[i].Key != nil {
			s.Config.Inputs[i].Narrow = s.narrowable(i, tokens, entries)
		}
	}
	s.addUnused(tokens)
	return s
}

// written returns how the SQL names a scan's relation.
func (s *Sliced) written(scan *rel.Scan) string {
	table := s.tables[scan.Pos]
	return s.model.Node.SQL[table.Pos:table.NameEnd]
}

func (s *Sliced) nameOf(scan *rel.Scan) string {
	written, n := s.written(scan), scan.Node
	isRef := n != nil && n.ID != "" && (n.RelationSQL == "" || n.RelationSQL == written)
	if !isRef {
		return written
	}
	s.Relations[string(n.ID)] = written
	return string(n.ID)
}

// add returns the index of a use's entry. Uses that have the same role share one.
func (s *Sliced) add(use *slicing.Use, from int) int {
	input := source.SliceInput{Name: s.nameOf(use.Scan), Columns: []string{}}
	for _, part := range use.Key {
		input.Key = append(input.Key, part.SQL())
	}
	if use.Role == slicing.LookedUp {
		input.Match, input.From, input.On = use.Match.SQL(), from, use.From.Value.SQL()
	}
	at := slices.IndexFunc(s.Config.Inputs, func(other source.SliceInput) bool {
		return other.Name == input.Name && slices.Equal(other.Key, input.Key) && other.Match == input.Match && other.From == input.From && other.On == input.On
	})
	if at < 0 {
		at = len(s.Config.Inputs)
		s.Config.Inputs, s.Scans = append(s.Config.Inputs, input), append(s.Scans, use.Scan)
		s.Uses = append(s.Uses, use)
	}
	entry := &s.Config.Inputs[at]
	if use.Scan.AllColumns || entry.Columns == nil {
		entry.Columns = nil
		return at
	}
	for _, column := range use.Scan.Columns {
		entry.Columns = append(entry.Columns, column.Name)
	}
	slices.Sort(entry.Columns)
	entry.Columns = slices.Compact(entry.Columns)
	return at
}

// narrowable returns the places that name an entry's relation and may read its changed slices alone, or nil if all may.
// A place in a CTE serves every use of that CTE, so each of those must have this entry.
func (s *Sliced) narrowable(entry int, tokens []token, entries map[*slicing.Use]int) []int {
	isOwn := map[int32]bool{}
	for use, at := range entries {
		known, isSeen := isOwn[use.Scan.Pos]
		isOwn[use.Scan.Pos] = at == entry && (known || !isSeen)
	}
	name := s.written(s.Scans[entry])
	places, count := []int{}, 0
	for i, t := range tokens {
		if t.text != name {
			continue
		}
		count++
		if pos := int32(t.pos); isOwn[pos] && s.takesSubquery(s.tables[pos], givesAlias(tokens, i)) { //nolint:gosec // the parser bounds the length
			places = append(places, count)
		}
	}
	if len(places) == count && count > 0 {
		return nil
	}
	return places
}

// takesSubquery reports whether the SQL still reads the same with a subquery in a table's place.
func (s *Sliced) takesSubquery(table *sqlast.Table, getsAlias bool) bool {
	if table.Alias.Name != "" {
		return !getsAlias
	}
	own := table.Parts[len(table.Parts)-1]
	return getsAlias && !strings.Contains(own, ".") && !isQualifiedBySchema(s.model, own)
}

// isQualifiedBySchema reports whether a column is written as schema.table.column, which no subquery's alias could answer to.
func isQualifiedBySchema(m *sqlbind.Model, table string) (found bool) {
	query, _ := m.Syntax()
	sqlast.Inspect(query, func(n sqlast.Node) bool {
		switch n := n.(type) {
		case *sqlast.Name:
			found = found || slices.Index(n.Parts[:len(n.Parts)-1], table) > 0
		case *sqlast.Star:
			found = found || slices.Index(n.Qualifier, table) > 0
		}
		return !found
	})
	return found
}

// addUnused lists the parents that only an unread CTE names, as the digest must not hold their target's names either.
func (s *Sliced) addUnused(tokens []token) {
	for _, parent := range s.model.Parents {
		n := parent.Node
		_, isListed := s.Relations[string(n.ID)]
		namesIt := func(t token) bool { return strings.Contains(t.text, n.RelationSQL) }
		if !isListed && n.RelationSQL != "" && slices.ContainsFunc(tokens, namesIt) {
			s.Relations[string(n.ID)] = n.RelationSQL
			s.Config.Inputs = append(s.Config.Inputs, source.SliceInput{Name: string(n.ID), Columns: []string{}, Unwatched: true})
			s.Scans = append(s.Scans, nil)
		}
	}
}

// Narrowed returns a model's SQL as the macro's sliced_narrowed does, given the condition that some keys are those of a changed slice.
func Narrowed(sql string, config *source.Slices, relations map[string]string, isChanged func(key []string) string) string {
	var b strings.Builder
	tokens, counts, written := tokensOf(sql), map[string]int{}, 0
	for i, t := range tokens {
		counts[t.text]++
		at := slices.IndexFunc(config.Inputs, func(input source.SliceInput) bool {
			isNamed := t.text == input.Name || t.text == relations[input.Name]
			return isNamed && input.Key != nil && (input.Narrow == nil || slices.Contains(input.Narrow, counts[t.text]))
		})
		if at < 0 {
			continue
		}
		b.WriteString(sql[written:t.pos] + "(select * from " + t.text + " where " + isChanged(config.Inputs[at].Key) + ")")
		if givesAlias(tokens, i) {
			b.WriteString(" as " + t.text[strings.LastIndexByte(t.text, '.')+1:])
		}
		written = t.pos + len(t.text)
	}
	return b.String() + sql[written:]
}
