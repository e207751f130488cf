package source

import (
	"slices"
	"strings"
	"time"
)

// Inventory is what the warehouse holds now.
type Inventory struct {
	Tables       []Table          `json:"tables"`
	Dependencies []ViewDependency `json:"dependencies"`
	Advisor      []AdvisorRow     `json:"advisor"`
	// Protected lists the relations to which a row-level security or masking policy was applied.
	// ShowsPolicies says that the views of both kinds could be read.
	Protected     []Relation `json:"protected,omitempty"`
	ShowsPolicies bool       `json:"shows_policies,omitempty"`
	Warnings      []Warning  `json:"warnings"`
}

// TableKind tells stored tables from the rest. The zero value is unknown.
type TableKind string

// The kinds of relation in a catalog.
const (
	BaseTable     TableKind = "table"
	View          TableKind = "view"
	ExternalTable TableKind = "external"
)

// Table describes one relation. A nil figure is unknown.
type Table struct {
	Relation Relation  `json:"relation"`
	Kind     TableKind `json:"kind,omitempty"`
	// Columns is in order of position.
	Columns []Column `json:"columns,omitempty"`
	Bytes   *int64   `json:"bytes,omitempty"`
	// Rows leaves out deleted rows; StoredRows counts those that no VACUUM has removed yet.
	Rows       *int64 `json:"rows,omitempty"`
	StoredRows *int64 `json:"stored_rows,omitempty"`
	// DistStyle and SortKey are as svv_table_info spells them, such as KEY(id) and AUTO(SORTKEY).
	// An empty DistStyle means that the layout is unknown.
	DistStyle string `json:"dist_style,omitempty"`
	SortKey   string `json:"sort_key,omitempty"`
	// Unsorted and StatsOff are percentages. Skew is the fullest slice over the emptiest. SortSkew is
	// skew_sortkey1: the size of the largest other column over that of the first sort column.
	Unsorted *float64 `json:"unsorted,omitempty"`
	StatsOff *float64 `json:"stats_off,omitempty"`
	Skew     *float64 `json:"skew,omitempty"`
	SortSkew *float64 `json:"sort_skew,omitempty"`
	// InterleavedSkew is the greatest among the columns of an interleaved sort key. 1 is no skew.
	InterleavedSkew *float64 `json:"interleaved_skew,omitempty"`
}

// SortColumn returns the first column of the sort key, and reports whether Redshift has chosen that key itself.
func (t *Table) SortColumn() (name string, isAutomatic bool) {
	name, isAutomatic = strings.CutPrefix(t.SortKey, "AUTO(SORTKEY(")
	if isAutomatic {
		name = strings.TrimSuffix(name, "))")
	}
	return name, isAutomatic
}

// RowCount returns the visible rows, or else the stored rows, or nil.
func (t *Table) RowCount() *int64 {
	if t.Rows != nil {
		return t.Rows
	}
	return t.StoredRows
}

// Column is one column. Its name keeps the catalog's spelling.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
	// MaxLength is the declared width of a text column, or 0.
	MaxLength int  `json:"max_length,omitempty"`
	NotNull   bool `json:"not_null,omitempty"`
}

// FindColumn looks a column up without regard to case.
func FindColumn(columns []Column, name string) (Column, bool) {
	i := slices.IndexFunc(columns, func(c Column) bool { return c.Name == name })
	if i < 0 {
		i = slices.IndexFunc(columns, func(c Column) bool { return strings.EqualFold(c.Name, name) })
	}
	if i < 0 {
		return Column{}, false
	}
	return columns[i], true
}

// TypeClass groups the types that advice treats alike.
type TypeClass int

// The classes of type. Opaque values, such as SUPER and GEOMETRY, cannot be grouped or counted.
const (
	OtherType TypeClass = iota
	Integer
	Decimal
	Float
	Boolean
	Text
	Date
	Timestamp
	TimestampTZ
	Opaque
)

// IsTime reports whether the class is a date or a timestamp.
func (c TypeClass) IsTime() bool { return c == Date || c == Timestamp || c == TimestampTZ }

// Class classifies the column's type.
func (c Column) Class() TypeClass {
	full := strings.ToLower(strings.TrimSpace(c.Type))
	first := full
	if i := strings.IndexAny(full, " (<"); i >= 0 {
		first = full[:i]
	}
	switch first {
	case "smallint", "integer", "bigint", "int", "int2", "int4", "int8", "int64":
		return Integer
	case "numeric", "decimal", "number":
		return Decimal
	case "real", "double", "float", "float4", "float8", "float64":
		return Float
	case "boolean", "bool":
		return Boolean
	case "character", "char", "varchar", "nchar", "nvarchar", "bpchar", "text", "string":
		return Text
	case "date":
		return Date
	case "timestamptz", "timestamp_tz", "timestamp_ltz":
		return TimestampTZ
	case "timestamp", "datetime", "timestamp_ntz":
		if strings.HasSuffix(full, "with time zone") {
			return TimestampTZ
		}
		return Timestamp
	case "super", "geometry", "geography", "hllsketch", "varbyte", "varbinary", "binary", "json", "array", "struct", "map", "xml", "point":
		return Opaque
	}
	return OtherType
}

// ViewDependency says that a bound view reads a relation. An empty Database stands for the
// database of whichever view matches, as pg_depend does not name it.
type ViewDependency struct {
	View  Relation `json:"view"`
	Reads Relation `json:"reads"`
}

// AdvisorRow is one ALTER TABLE that Redshift Advisor recommends.
type AdvisorRow struct {
	Relation Relation `json:"relation"`
	DDL      string   `json:"ddl"`
	// Group is shared by rows that only help when applied together, and is negative on one that stands alone.
	Group int64 `json:"group"`
}

// KeyCount is an exact count over a set of columns.
type KeyCount struct {
	Relation Relation `json:"relation"`
	Columns  []string `json:"columns"`
	Rows     int64    `json:"row_count"`
	Distinct int64    `json:"distinct_count"`
	// Nulls counts the rows with a NULL in any of the columns.
	Nulls int64 `json:"null_count"`
	// CountedOn is the start of the day of the count, or the zero time if that is unknown.
	CountedOn time.Time `json:"counted_on,omitzero"`
}

// Unique reports whether the count proves a key. An empty table proves nothing.
func (k KeyCount) Unique() bool { return k.Rows > 0 && k.Distinct == k.Rows && k.Nulls == 0 }

// Counts is the answer of a KeyCounts.
type Counts struct {
	Keys     []KeyCount
	Warnings []Warning
}
