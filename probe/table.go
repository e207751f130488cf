package probe

import (
	"context"
	"fmt"
	"slices"
	"strconv"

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
		if numbers[i], err = strconv.ParseInt(text, 10, 64); err != nil && text != "" {
			return nil, fmt.Errorf("a count: %w", err)
		}
	}
	return numbers, nil
}

// text writes a value as text, in ways that Redshift has: it cannot cast a boolean or a SUPER.
func (t *table) text(value string, c source.Column) string {
	switch {
	case c.Class() == source.Boolean:
		return "case when " + value + " then 't' when not " + value + " then 'f' end"
	case c.Type == "super":
		return "json_serialize(" + value + ")"
	case t.dialect == redshiftquirks.Redshift && (c.Type == "geometry" || c.Type == "geography"):
		return "st_asewkt(" + value + ")"
	case t.dialect == redshiftquirks.Redshift && c.Type == "binary varying":
		return "md5(" + value + ")"
	}
	return "cast(" + value + " as varchar(65535))"
}

func (c Config) bound(ctx context.Context) (context.Context, context.CancelFunc) {
	if c.Timeout > 0 {
		return context.WithTimeout(ctx, c.Timeout)
	}
	return context.WithCancel(ctx)
}
