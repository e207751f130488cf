package evidence

import (
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/source"
)

// Role is what a stored time says of its row. A lower one makes a better cursor.
type Role uint8

// The roles.
const (
	// LoaderStamp is a column that a known loader sets whenever it writes a row.
	LoaderStamp Role = iota
	// LoadTime is named as the time at which the row reached the warehouse.
	LoadTime
	// DeclaredTime is a source's loaded_at_field, whose name does not say so.
	DeclaredTime
	UpdateTime
	// EventTime is when something happened, such as the row's creation in another system.
	EventTime
	OtherTime
)

// Names holds the endings of column names that tell a role.
type Names struct{ Update, Load, Event []string }

// DefaultNames returns the usual ones.
func DefaultNames() Names {
	return Names{
		Update: []string{"updated_at", "modified_at", "updated_on", "modified_on", "last_updated", "last_modified"},
		Load:   []string{"loaded_at", "ingested_at", "inserted_at", "synced_at"},
		Event:  []string{"created_at", "event_date", "event_time"},
	}
}

// Loaders names the tool that writes each stamp.
var Loaders = map[string]string{
	"_fivetran_synced":      "Fivetran",
	"_airbyte_extracted_at": "Airbyte",
	"_airbyte_emitted_at":   "Airbyte",
	"_sdc_batched_at":       "Stitch",
	"_sdc_received_at":      "Stitch",
	"uuid_ts":               "Segment",
	"load_tstamp":           "Snowplow",
	"_dlt_load_id":          "dlt",
}

// neutralWords can stand before a name without making it the time of just one field, as password_ does.
var neutralWords = strings.Fields("last row record sys system source src dw dwh edw etl elt meta")

// RoleOf classifies a column of a table by its name.
func (n Names) RoleOf(table, column string) Role {
	column = strings.ToLower(column)
	withoutZone := strings.TrimSuffix(column, "_utc")
	describesRow := func(ending string) bool {
		prefix, ok := strings.CutSuffix(withoutZone, ending)
		return ok && isNeutral(prefix, table)
	}
	switch {
	case Loaders[column] != "":
		return LoaderStamp
	case slices.ContainsFunc(n.Load, describesRow):
		return LoadTime
	case slices.ContainsFunc(n.Update, describesRow):
		return UpdateTime
	case slices.ContainsFunc(n.Event, func(part string) bool { return strings.Contains(column, part) }):
		return EventTime
	}
	return OtherTime
}

// isNeutral reports whether the words before an ending leave it about the whole row: order_updated_at is, in orders.
func isNeutral(prefix, table string) bool {
	if prefix != "" && !strings.HasSuffix(prefix, "_") {
		return false // uploaded_at
	}
	for word := range strings.FieldsFuncSeq(prefix, func(r rune) bool { return r == '_' }) {
		namesTable := strings.HasSuffix(table, word) || strings.HasSuffix(table, word+"s")
		if !namesTable && !slices.Contains(neutralWords, word) {
			return false
		}
	}
	return true
}

// HasRole returns a column of a table that has one of some roles, or "".
func (n Names) HasRole(t *source.Table, roles ...Role) string {
	for _, role := range roles {
		for _, column := range t.Columns {
			if n.RoleOf(t.Relation.Name, column.Name) == role {
				return strings.ToLower(column.Name)
			}
		}
	}
	return ""
}
