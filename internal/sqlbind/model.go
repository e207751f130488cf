// Package sqlbind resolves the names in a model's parsed SQL: it expands stars, and links each column
// to the expression and the input columns that give it. It imports sqlast, sqltext and source.
package sqlbind

import (
	"cmp"
	"iter"
	"strings"
	"sync"

	"github.com/matadvisor/matadvisor/internal/sqlast"
	"github.com/matadvisor/matadvisor/source"
)

// Catalog describes a relation that SQL names. Of an unknown one it gives the name alone, and never nil.
type Catalog func(source.Relation) *source.Table

func noCatalog(name source.Relation) *source.Table { return &source.Table{Relation: name} }

// Model is a node with its SQL, which is parsed once and bound once, when first needed. It is safe for concurrent use.
type Model struct {
	Node    *source.Node
	Parents []*Model
	catalog Catalog

	parsing, binding   sync.Once
	syntax             *sqlast.Query
	rows               *Rows
	syntaxErr, bindErr *sqlast.Error
}

// NewModel links a node to its parents. The catalog may be nil.
func NewModel(n *source.Node, parents []*Model, catalog Catalog) *Model {
	if catalog == nil {
		catalog = noCatalog
	}
	return &Model{Node: n, Parents: parents, catalog: catalog}
}

// With returns a model that has the same parents and catalog, and another record of its node.
func (m *Model) With(n *source.Node) *Model { return NewModel(n, m.Parents, m.catalog) }

// HasSQL reports whether the node has compiled SQL that is short enough to be read.
func (m *Model) HasSQL() bool { return m.Node.SQL != "" && len(m.Node.SQL) <= sqlast.MaxLength }

// Syntax returns the tree of the compiled SQL.
func (m *Model) Syntax() (*sqlast.Query, *sqlast.Error) {
	m.parsing.Do(func() { m.syntax, m.syntaxErr = sqlast.Parse(m.Node.SQL) })
	return m.syntax, m.syntaxErr
}

// Rows returns the result of the compiled SQL, with every name resolved.
func (m *Model) Rows() (*Rows, *sqlast.Error) {
	m.binding.Do(func() {
		query, err := m.Syntax()
		if err != nil {
			m.bindErr = err
			return
		}
		b := &binder{model: m, steps: maxSteps}
		rows := b.query(query, nil)
		m.bindErr = b.err
		if b.err == nil {
			m.rows = rows
		}
	})
	return m.rows, m.bindErr
}

// Line returns the line of the compiled SQL that holds an offset.
func (m *Model) Line(pos int32) int { return sqlast.Line(m.Node.SQL, pos) }

// WithEphemerals returns the model and the ephemerals that dbt inlines in its SQL.
func (m *Model) WithEphemerals() []*Model {
	models := []*Model{m}
	seen := map[*Model]bool{}
	for i := 0; i < len(models); i++ {
		for _, parent := range models[i].Parents {
			if parent.Node.Is(source.AsEphemeral) && !seen[parent] {
				seen[parent] = true
				models = append(models, parent)
			}
		}
	}
	return models
}

// Flat returns the model with its ephemerals as the plain CTEs that dbt has made of them. Every place
// in its rows is then one in its own compiled SQL.
func (m *Model) Flat() *Model {
	all := m.WithEphemerals()
	if len(all) == 1 {
		return m
	}
	var stored []*Model
	for _, part := range all {
		for _, parent := range part.Parents {
			if !parent.Node.Is(source.AsEphemeral) {
				stored = append(stored, parent)
			}
		}
	}
	return NewModel(m.Node, stored, m.catalog)
}

// findParent searches the parents of the model, and then those of the ephemerals inlined in it.
func (m *Model) findParent(matches func(*source.Node) bool) *Model {
	for _, parent := range m.Parents {
		if matches(parent.Node) {
			return parent
		}
	}
	for _, ephemeral := range m.WithEphemerals()[1:] {
		for _, parent := range ephemeral.Parents {
			if matches(parent.Node) {
				return parent
			}
		}
	}
	return nil
}

// inlinedAs returns the compiled ephemeral that the name of a CTE stands for, or nil.
func (m *Model) inlinedAs(cte string) *Model {
	name, ok := sqlast.Ephemeral(cte)
	if !ok {
		return nil
	}
	return m.findParent(func(n *source.Node) bool {
		isNamed := strings.EqualFold(n.Name, name) || n.Relation.Name == name
		return isNamed && n.Is(source.AsEphemeral) && n.SQL != ""
	})
}

// parentNamed returns the parent that is stored under a name, whose first parts may be left out.
func (m *Model) parentNamed(name source.Relation) *Model {
	agrees := func(written, stored string) bool { return written == "" || stored == "" || written == stored }
	return m.findParent(func(n *source.Node) bool {
		r := n.Relation
		return agrees(name.Name, cmp.Or(r.Name, n.Name)) && agrees(name.Schema, r.Schema) && agrees(name.Database, r.Database) && !n.Is(source.AsEphemeral)
	})
}

// qualify puts a name that has a schema, and no database, in the model's own database.
func (m *Model) qualify(name source.Relation) source.Relation {
	if name.Schema != "" && name.Database == "" {
		name.Database = m.Node.Relation.Database
	}
	return name
}

// OwnNodes yields the nodes of the model's SQL, without the ephemerals that dbt has inlined in it. A CTE that only has the name of one is its own.
func (m *Model) OwnNodes() iter.Seq[sqlast.Node] {
	return func(yield func(sqlast.Node) bool) {
		query, err := m.Syntax()
		if err != nil {
			return
		}
		isWanted := true
		sqlast.Inspect(query, func(n sqlast.Node) bool {
			if cte, isCTE := n.(*sqlast.CTE); isCTE && m.inlinedAs(cte.Name) != nil {
				return false
			}
			isWanted = isWanted && yield(n)
			return isWanted
		})
	}
}
