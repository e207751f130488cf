package graph

import (
	"cmp"
	"hash/maphash"

	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Entry is what is known of one relation.
type Entry struct {
	// Owner builds the relation or, failing that, declares it as a source. It may be None.
	Owner Node
	// Reads is set on a bound view.
	Reads []Relation
	// IsMaterialized marks a materialized view. Steps name it for the table that stores it.
	IsMaterialized bool
	Name           source.Relation
	// Table is nil when no catalog describes it.
	Table *source.Table
}

// nameKey is a hash that stands for a full name. Each scan in the log is looked up, and comparing the
// names themselves would mostly wait for memory.
type nameKey uint64

var nameSeed = maphash.MakeSeed()

func keyOf(name source.Relation) nameKey { return nameKey(maphash.Comparable(nameSeed, name)) }

func (g *Graph) intern(name source.Relation) Relation {
	id, ok := g.byFullName[keyOf(name)]
	if !ok {
		id = Relation(len(g.Relations))
		g.Relations = append(g.Relations, Entry{Name: name, Owner: None})
		g.byFullName[keyOf(name)] = id
		g.byBareName[name.Name] = append(g.byBareName[name.Name], id)
	}
	return id
}

// Named returns the relation with a full name, or None.
func (g *Graph) Named(name source.Relation) Relation {
	if id, ok := g.byFullName[keyOf(name)]; ok {
		return id
	}
	return None
}

// Namesakes returns the relations, of any schema, that have a bare name.
func (g *Graph) Namesakes(name string) []Relation { return g.byBareName[name] }

// OwnerOf returns the Owner of a relation, which may be None.
func (g *Graph) OwnerOf(id Relation) Node {
	if id == None {
		return None
	}
	return g.owners[id]
}

// Table returns what the catalogs say of a relation. Of an unknown one it holds the name alone.
func (g *Graph) Table(name source.Relation) *source.Table {
	if id := g.Named(name); id != None && g.Relations[id].Table != nil {
		return g.Relations[id].Table
	}
	return &source.Table{Relation: name}
}

// describe lays tables over those already known.
func (g *Graph) describe(tables []source.Table) {
	for _, t := range tables {
		id := g.intern(t.Relation)
		entry := &g.Relations[id]
		if old := entry.Table; old != nil {
			if len(t.Columns) == 0 {
				t.Columns = old.Columns
			}
			t.Bytes = cmp.Or(t.Bytes, old.Bytes)
			t.StoredRows = cmp.Or(t.StoredRows, old.StoredRows)
		}
		entry.Table = &t
	}
}

// bind notes what each bound view reads.
func (g *Graph) bind(dependencies []source.ViewDependency) {
	for _, d := range dependencies {
		if d.View.Database != "" {
			g.intern(d.View)
		}
	}
	// A dependency without a database applies where its view is known, which each round extends by a level.
	type edge struct{ view, reads Relation }
	known := map[edge]bool{}
	for before := -1; before < len(known); {
		before = len(known)
		for _, d := range dependencies {
			for _, view := range g.viewsOf(d) {
				if isStorage(d) {
					g.store(view, d.Reads.Schema)
					continue
				}
				target := d.Reads
				target.Database = cmp.Or(target.Database, g.Relations[view].Name.Database)
				e := edge{view, g.intern(target)}
				if !known[e] {
					known[e] = true
					g.Relations[view].Reads = append(g.Relations[view].Reads, e.reads)
				}
			}
		}
	}
	for i := range g.Relations {
		if entry := &g.Relations[i]; entry.IsMaterialized {
			entry.Reads = nil
		}
	}
}

// isStorage reports whether a dependency leads from a materialized view to the table that holds its rows.
func isStorage(d source.ViewDependency) bool {
	return d.Reads.Name != d.View.Name && redshiftquirks.MaterializedViewName(d.Reads.Name) == d.View.Name
}

// store marks a materialized view, and lets steps name it in the schema of its storage.
func (g *Graph) store(view Relation, schema string) {
	entry := &g.Relations[view]
	entry.IsMaterialized = true
	inSteps := source.Relation{Database: entry.Name.Database, Schema: schema, Name: entry.Name.Name}
	if g.Named(inSteps) == None {
		g.byFullName[keyOf(inSteps)] = view
	}
}

// MaterializedView finds the view for a step that names its storage in one of Redshift's own schemas, or returns None.
func (g *Graph) MaterializedView(name source.Relation) Relation {
	found := Relation(None)
	for _, id := range g.Namesakes(name.Name) {
		if entry := &g.Relations[id]; !entry.IsMaterialized || entry.Name.Database != name.Database {
			continue
		}
		if found != None {
			return None
		}
		found = id
	}
	return found
}

// isLateBinding reports whether a relation is a view of which the catalog does not say what it reads.
func (g *Graph) isLateBinding(id Relation) bool {
	entry := &g.Relations[id]
	return entry.Table != nil && entry.Table.Kind == source.View && entry.Reads == nil && !entry.IsMaterialized
}

func (g *Graph) viewsOf(d source.ViewDependency) (views []Relation) {
	for _, id := range g.Namesakes(d.View.Name) {
		name := g.Relations[id].Name
		if name.Schema == d.View.Schema && name.Database == cmp.Or(d.View.Database, name.Database) {
			views = append(views, id)
		}
	}
	return views
}

// Bases returns the tables that a relation stands for: itself, or what it reads if it is a bound view.
func (g *Graph) Bases(id Relation) (tables []Relation) {
	if g.Relations[id].Reads == nil {
		return []Relation{id}
	}
	seen := map[Relation]bool{id: true}
	for queue := []Relation{id}; len(queue) > 0; queue = queue[1:] {
		reads := g.Relations[queue[0]].Reads
		if reads == nil {
			tables = append(tables, queue[0])
		}
		for _, r := range reads {
			if !seen[r] {
				seen[r] = true
				queue = append(queue, r)
			}
		}
	}
	return distinct(tables)
}
