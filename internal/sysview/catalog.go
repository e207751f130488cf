package sysview

import (
	"cmp"
	"encoding/csv"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Catalog gathers rows of the CatalogViews, in any order, into an inventory.
type Catalog struct {
	// Database is the one whose pg_ rows are being added, if that is known.
	Database string

	tables     map[source.Relation]*source.Table
	columns    map[source.Relation]map[int64]source.Column
	tableIDs   map[oid]source.Relation
	advisor    map[advice]bool
	skews      map[oid]float64
	classes    map[oid]class
	namespaces map[oid]string
	rules      map[oid]int64
	depends    map[[2]oid]bool
	protected  map[source.Relation]bool
}

type oid struct {
	database string
	id       int64
}

type class struct {
	name      string
	namespace int64
}

type advice struct {
	table oid
	ddl   string
	group int64
}

// NewCatalog makes an empty Catalog.
func NewCatalog() *Catalog {
	return &Catalog{
		tables: map[source.Relation]*source.Table{}, columns: map[source.Relation]map[int64]source.Column{},
		tableIDs: map[oid]source.Relation{}, advisor: map[advice]bool{}, skews: map[oid]float64{}, classes: map[oid]class{},
		namespaces: map[oid]string{}, rules: map[oid]int64{}, depends: map[[2]oid]bool{}, protected: map[source.Relation]bool{},
	}
}

func (r *Row) relation() source.Relation {
	return source.Relation{
		Database: strings.ToLower(r.name(0)), Schema: strings.ToLower(r.name(1)),
		Name: redshiftquirks.MaterializedViewName(strings.ToLower(r.name(2))),
	}
}

func (c *Catalog) table(r *Row) *source.Table {
	relation := r.relation()
	if c.tables[relation] == nil {
		c.tables[relation] = &source.Table{Relation: relation}
	}
	return c.tables[relation]
}

// Add reads one row. Of two rows for one relation, the later stands.
func (c *Catalog) Add(r *Row) {
	id := func(i int) oid { return oid{c.Database, r.id(i)} }
	switch r.View {
	case TableInfo:
		t := c.table(r)
		if blocks := r.optionalInt(3); blocks != nil {
			t.Bytes = new(redshiftquirks.BlockBytes(*blocks))
		}
		c.tableIDs[oid{t.Relation.Database, r.id(4)}] = t.Relation
		t.Kind = cmp.Or(t.Kind, source.BaseTable)
		t.StoredRows, t.Rows, t.DistStyle, t.SortKey = r.optionalInt(5), r.optionalInt(6), r.text(7), r.text(8)
		t.Unsorted, t.StatsOff, t.Skew, t.SortSkew = r.optionalFloat(9), r.optionalFloat(10), r.optionalFloat(11), r.optionalFloat(12)
	case Interleaved:
		if len(r.value(1)) > 0 { // it is NULL until the table has rows
			c.skews[id(0)] = max(c.skews[id(0)], r.float(1))
		}
	case Tables:
		t, kind := c.table(r), strings.ToLower(r.text(3))
		t.Kind = source.BaseTable
		if strings.Contains(kind, "external") {
			t.Kind = source.ExternalTable
		} else if strings.Contains(kind, "view") {
			t.Kind = source.View
		}
	case Columns:
		relation := c.table(r).Relation
		if c.columns[relation] == nil {
			c.columns[relation] = map[int64]source.Column{}
		}
		c.columns[relation][r.id(4)] = source.Column{Name: r.name(3), Type: strings.ToLower(r.text(5)), NotNull: !r.bool(6, true), MaxLength: int(r.int(7))}
	case Advisor:
		c.advisor[advice{oid{strings.ToLower(r.name(0)), r.id(1)}, r.name(2), r.int(3)}] = true
	case RowPolicies, Masking:
		c.protected[r.relation()] = true
	case Class:
		c.classes[id(0)] = class{strings.ToLower(r.name(1)), r.id(2)}
	case Namespace:
		c.namespaces[id(0)] = strings.ToLower(r.name(1))
	case Rewrite:
		c.rules[id(0)] = r.id(1)
	case Depend:
		c.depends[[2]oid{id(0), id(1)}] = true
	}
}

// Inventory returns what was added, in a fixed order.
func (c *Catalog) Inventory() *source.Inventory {
	inv := &source.Inventory{Protected: slices.SortedFunc(maps.Keys(c.protected), source.Relation.Compare)}
	for id, relation := range c.tableIDs {
		// An export does not say which database the view of skews is of.
		if skew := cmp.Or(c.skews[id], c.skews[oid{id: id.id}]); skew > 0 {
			c.tables[relation].InterleavedSkew = &skew
		}
	}
	for _, relation := range slices.SortedFunc(maps.Keys(c.tables), source.Relation.Compare) {
		t := *c.tables[relation]
		for _, position := range slices.Sorted(maps.Keys(c.columns[relation])) {
			t.Columns = append(t.Columns, c.columns[relation][position])
		}
		inv.Tables = append(inv.Tables, t)
	}
	for a := range c.advisor {
		relation, ok := c.tableIDs[a.table]
		if !ok { // the table was rebuilt since, and only the DDL names it
			relation.Database = a.table.database
		}
		inv.Advisor = append(inv.Advisor, source.AdvisorRow{Relation: relation, DDL: a.ddl, Group: a.group})
	}
	slices.SortFunc(inv.Advisor, func(a, b source.AdvisorRow) int {
		return cmp.Or(a.Relation.Compare(b.Relation), cmp.Compare(a.DDL, b.DDL))
	})
	for pair := range c.depends {
		view, isView := c.named(oid{pair[0].database, c.rules[pair[0]]})
		if reads, ok := c.named(pair[1]); ok && isView && reads != view {
			inv.Dependencies = append(inv.Dependencies, source.ViewDependency{View: view, Reads: reads})
		}
	}
	slices.SortFunc(inv.Dependencies, func(a, b source.ViewDependency) int { return cmp.Or(a.View.Compare(b.View), a.Reads.Compare(b.Reads)) })
	inv.Dependencies = slices.Compact(inv.Dependencies)
	return inv
}

func (c *Catalog) named(id oid) (source.Relation, bool) {
	class, ok := c.classes[id]
	schema := c.namespaces[oid{id.database, class.namespace}]
	return source.Relation{Database: id.database, Schema: schema, Name: class.name}, ok && schema != ""
}

// Subject returns what a row of a snapshot describes, and all that it says. The subject is empty for other views.
func (r *Row) Subject() (subject, content string) {
	width := map[*View]int{TableInfo: 3, Tables: 3, Columns: 4, KeyCounts: 4}[r.View]
	if width == 0 {
		return "", ""
	}
	fields := make([]string, len(r.Places))
	for i := range fields {
		fields[i] = string(r.value(i))
	}
	return strings.Join(fields[:width], "."), strings.Join(fields, "\x00")
}

// KeyCount reads a KeyCounts row. Its counts must be exact, so a rounded one is an error.
func (r *Row) KeyCount() source.KeyCount {
	k := source.KeyCount{Relation: r.relation(), Rows: r.id(4), Distinct: r.id(5), Nulls: r.id(6)}
	if day, err := time.Parse(time.DateOnly, string(r.value(7))); err == nil {
		k.CountedOn = day
	} else if at := r.micros(7); at != 0 {
		k.CountedOn = timeOf(at)
	}
	list := csv.NewReader(strings.NewReader(r.name(3)))
	list.LazyQuotes, list.TrimLeadingSpace = true, true
	columns, err := list.Read()
	if err != nil {
		r.fail(3, "is not a list of columns")
	}
	for _, column := range columns {
		k.Columns = append(k.Columns, strings.TrimSpace(column))
	}
	if k.Distinct > k.Rows || k.Distinct < 0 {
		r.fail(5, "is not between 0 and row_count, so it is not an exact count")
	}
	return k
}
