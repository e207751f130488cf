package source

import (
	"cmp"
	"strings"

	"github.com/matadvisor/matadvisor/redshiftquirks"
)

// Relation names a table or view. Its parts are in lower case and unquoted, so that equal names
// compare equal. A temporary table has no schema.
type Relation struct{ Database, Schema, Name string }

// NewRelation folds the parts of a name as a catalog or manifest gives them.
func NewRelation(database, schema, name string) Relation {
	return Relation{redshiftquirks.FoldName(database), redshiftquirks.FoldName(schema), redshiftquirks.FoldName(name)}
}

// ParseRelation reads database.schema.name, schema.name or a bare name. Parts may be quoted.
func ParseRelation(dotted string) Relation {
	database, schema, name := redshiftquirks.SplitTableName(dotted)
	return Relation{database, schema, name}
}

// String gives the form that ParseRelation reads. It is for people and JSON, not for SQL.
func (r Relation) String() string {
	part := func(s string) string {
		if strings.Contains(s, ".") || strings.HasPrefix(s, `"`) {
			return redshiftquirks.QuoteName(s)
		}
		return s
	}
	switch {
	case r.Database != "":
		return part(r.Database) + "." + part(r.Schema) + "." + part(r.Name)
	case r.Schema != "":
		return part(r.Schema) + "." + part(r.Name)
	}
	return part(r.Name)
}

// Compare orders relations by database, schema and name.
func (r Relation) Compare(other Relation) int {
	return cmp.Or(cmp.Compare(r.Database, other.Database), cmp.Compare(r.Schema, other.Schema), cmp.Compare(r.Name, other.Name))
}

// MarshalText writes the String form.
func (r Relation) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads the String form.
func (r *Relation) UnmarshalText(text []byte) error {
	*r = ParseRelation(string(text))
	return nil
}
