// Package sysview turns rows of Redshift's system views into the records of package source, the same
// way for a file and for a live connection.
package sysview

import (
	"fmt"
	"strings"

	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Type says how a column is selected from the warehouse.
type Type int

// The types of column.
const (
	Plain  Type = iota
	Padded      // text that the server should trim
	OID         // must be cast to be exported
)

// Column is a column that we read.
type Column struct {
	Name     string
	Type     Type
	Required bool
}

// IsTime reports whether the column holds a timestamp.
func (c Column) IsTime() bool {
	return c.Name == "start_time" || c.Name == "end_time" || c.Name == "record_time"
}

// View is a system view, with the columns that we read of it. A Row's fields are in this order.
type View struct {
	Name    string
	Columns []Column
	// Lost says what an analysis lacks without the view.
	Lost string
	// Optional marks a view that few analyses need, so that its absence gets no warning of its own.
	Optional bool
}

func optional(v *View) *View {
	v.Optional = true
	return v
}

// IsEssential reports whether an analysis must stop when reading the view fails, as opposed to its being absent.
func (v *View) IsEssential() bool {
	return v == History || v == Detail || v == TableInfo || v == Tables || v == Columns
}

// ListsPolicies reports whether the view has a row for each time that a policy was applied.
func (v *View) ListsPolicies() bool { return v == RowPolicies || v == Masking }

// Missing warns that the view could not be had.
func (v *View) Missing(why, cure string) source.Warning {
	return source.Warnf(source.MissingInput, "%s %s, so %s. %s", v.Name, why, v.Lost, cure)
}

// view reads a list of columns. After a name, ~ marks text, # an oid and ! a required column.
func view(name, lost, columns string) *View {
	v := &View{Name: name, Lost: lost}
	for spec := range strings.FieldsSeq(columns) {
		c := Column{Name: strings.TrimRight(spec, "~#!"), Required: strings.Contains(spec, "!")}
		if strings.Contains(spec, "~") {
			c.Type = Padded
		} else if strings.Contains(spec, "#") {
			c.Type = OID
		}
		v.Columns = append(v.Columns, c)
	}
	return v
}

// The columns of Detail that count the blocks which a segment spilled.
const LocalSpill, RemoteSpill = "spilled_block_local_disk", "spilled_block_remote_disk"

const lostDependencies = "a source that is a view cannot be traced to its tables"

// The views that we read.
var (
	History = view("sys_query_history", "no read or build can be measured",
		"user_id! query_id! start_time! status~! query_type~! elapsed_time! session_id database_name~ query_label~ "+
			"result_cache_hit queue_time execution_time error_message~ username~ query_text~ warehouse_namespace_arn~ "+
			"lock_wait_time service_class_id service_class_name~ compute_type~")
	Detail = view("sys_query_detail", "no scan or row count can be measured",
		"query_id! step_id! step_name~! table_name~! duration! output_rows! "+redshiftquirks.StepBytesColumn+"! "+
			"input_rows child_query_sequence stream_id segment_id start_time metrics_level~ plan_node_id plan_parent_id "+
			LocalSpill+" "+RemoteSpill)
	Text = optional(view("sys_query_text", "a statement is read only up to 4,000 characters",
		"query_id! sequence! text~! start_time"))
	Usage = view("sys_serverless_usage", "a Serverless bill cannot be shared out (a provisioned cluster has none)",
		"start_time! end_time! compute_seconds! charged_seconds! compute_capacity")
	Connections = view("sys_connection_log", "cost cannot be split by application",
		"session_id! record_time! application_name~! user_name~")
	TableInfo = view("svv_table_info", "table sizes and layouts are unknown",
		"database~! schema~! table~! size! table_id# tbl_rows estimated_visible_rows diststyle~ sortkey1~ unsorted stats_off skew_rows skew_sortkey1")
	Interleaved = optional(view("svv_interleaved_columns", "the skew of interleaved sort keys is unknown",
		"tbl! interleaved_skew!"))
	Tables = view("svv_tables", "empty and external tables are unknown",
		"table_catalog~! table_schema~! table_name~! table_type~!")
	Columns = view("svv_columns", "filter columns and keys cannot be chosen",
		"table_catalog~! table_schema~! table_name~! column_name~! ordinal_position! data_type~! is_nullable~ character_maximum_length")
	Advisor = view("svv_alter_table_recommendations", "Redshift Advisor's keys are left out",
		"database~! table_id! ddl~! group_id")
	RowPolicies = optional(view("svv_rls_applied_policy", "row-level security under a view cannot be seen",
		"datname~! relschema~! relname~!"))
	Masking = optional(view("sys_applied_masking_policy_log", "masking under a view cannot be seen",
		"database_name~! schema_name~! relation_name~!"))
	Class     = view("pg_class", lostDependencies, "oid#! relname! relnamespace#!")
	Namespace = view("pg_namespace", lostDependencies, "oid#! nspname!")
	Rewrite   = view("pg_rewrite", lostDependencies, "oid#! ev_class#!")
	Depend    = view("pg_depend", lostDependencies, "objid#! refobjid#!")
	// KeyCounts is not Redshift's: it is the result of the probe's SQL.
	KeyCounts = view("key_counts", "only dbt tests can prove a key",
		"database! schema! table! columns! row_count! distinct_count! null_count! counted_on")
)

// LogViews lists the views that add to the statements of History.
var LogViews = []*View{Detail, Text, Connections}

// CatalogViews lists the views that make an inventory.
var CatalogViews = []*View{TableInfo, Interleaved, Tables, Columns, Advisor, RowPolicies, Masking, Class, Namespace, Rewrite, Depend}

// SystemViews lists all of Redshift's that we read.
var SystemViews = append([]*View{History, Detail, Text, Usage, Connections}, CatalogViews...)

// FieldError is a value that cannot be read.
type FieldError struct {
	// Index is the column's place in the View.
	Index         int
	Column, Value string
	Problem       string
}

func (e *FieldError) Error() string { return fmt.Sprintf("%s: %.60q %s", e.Column, e.Value, e.Problem) }
