package prober

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/matadvisor/matadvisor/probe"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// table is a relation as the warehouse spells it.
type table struct {
	warehouse source.Warehouse
	dialect   redshiftquirks.Dialect
	database  string
	quoted    string
	columns   []source.Column
}

const columnsSQL = `select table_schema::varchar(127), table_name::varchar(127), column_name::varchar(127), data_type::varchar(127),
  character_maximum_length::int, is_nullable::varchar(3)
from information_schema.columns
where lower(table_schema) = $1::varchar(127) and lower(table_name) = $2::varchar(127)
order by table_schema, table_name, ordinal_position`

func open(ctx context.Context, w source.Warehouse, name source.Relation) (*table, error) {
	dialect, err := w.Dialect(ctx)
	if err != nil {
		return nil, err
	}
	rows, err := w.Query(ctx, name.Database, columnsSQL, name.Schema, name.Name)
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("%s does not exist, or this user may not see it", name)
	}
	// Where names differ only in case, the folded one is what dbt built.
	spelled := rows[max(slices.IndexFunc(rows, func(r []string) bool { return r[0] == name.Schema && r[1] == name.Name }), 0)]
	t := &table{warehouse: w, dialect: dialect, database: name.Database, quoted: redshiftquirks.QuoteName(spelled[0], spelled[1])}
	for _, r := range rows {
		if r[0] == spelled[0] && r[1] == spelled[1] {
			width, _ := strconv.Atoi(r[4]) // NULL but for text
			t.columns = append(t.columns, source.Column{Name: r[2], Type: r[3], MaxLength: width, NotNull: r[5] == "NO"})
		}
	}
	return t, nil
}

// numbers runs a query that returns one row of whole numbers, with NULL as 0.
func (t *table) numbers(ctx context.Context, sql string, want int) ([]int64, error) {
	rows, err := t.warehouse.Query(ctx, t.database, sql)
	if err != nil {
		return nil, err
	}
	if len(rows) != 1 || len(rows[0]) != want {
		return nil, fmt.Errorf("the warehouse did not return one row of %d counts", want)
	}
	numbers := make([]int64, want)
	for i, text := range rows[0] {
		numbers[i], err = strconv.ParseInt(text, 10, 64)
		if err != nil && text != "" {
			return nil, fmt.Errorf("a count: %w", err)
		}
	}
	return numbers, nil
}

// maxText is the most bytes in a string on Redshift.
const maxText = 65535

// text writes a value as text, in ways that Redshift has: it cannot cast a boolean or a SUPER, nor take the
// MD5 of bytes. Of a value that is too long for a string, it gives the length and, for bytes, the start.
func (t *table) text(value string, c source.Column) string {
	isRedshift := t.dialect == redshiftquirks.Redshift
	switch {
	case c.Class() == source.Boolean:
		return "case when " + value + " then 't' when not " + value + " then 'f' end"
	case c.Type == "super":
		return fmt.Sprintf("case when json_size(%s) <= %d then json_serialize(%[1]s) else cast(json_size(%[1]s) as varchar(20)) end", value, maxText)
	case isRedshift && (c.Type == "geometry" || c.Type == "geography"):
		return hexText("st_asewkb(" + value + ")")
	case isRedshift && c.Type == "binary varying":
		return hexText(value)
	}
	return fmt.Sprintf("cast(%s as varchar(%d))", value, maxText)
}

func hexText(bytes string) string {
	const most = 32_000 // at two digits a byte, with room for the length
	return fmt.Sprintf("to_hex(substring(%s, 1, %d)) || ' ' || cast(length(%[1]s) as varchar(20))", bytes, most)
}

// now writes the time of the statement.
func (t *table) now() string {
	if t.dialect == redshiftquirks.Redshift {
		return "getdate()"
	}
	return "localtimestamp"
}

// secondsBetween writes how much later one time is than another. Redshift's epoch overflows beyond 2038.
func (t *table) secondsBetween(earlier, later string) string {
	if t.dialect == redshiftquirks.Redshift {
		return fmt.Sprintf("datediff(second, cast(%s as timestamp), cast(%s as timestamp))", earlier, later)
	}
	return fmt.Sprintf("extract(epoch from cast(%s as timestamp) - cast(%s as timestamp))", later, earlier)
}

func bound(c probe.Config, ctx context.Context) (context.Context, context.CancelFunc) {
	if c.Timeout > 0 {
		return context.WithTimeout(ctx, c.Timeout)
	}
	return context.WithCancel(ctx)
}
