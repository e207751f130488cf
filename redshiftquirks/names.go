package redshiftquirks

import "strings"

const (
	maxIdentifier  = 127
	tableNameWidth = 136
)

// FoldName gives the form in which names are compared: no padding, no quotes, lower case.
// Redshift folds quoted names too, unless enable_case_sensitive_identifier is on.
func FoldName(name string) string {
	name = Unpad(name)
	if n := len(name); n >= 2 && name[0] == name[n-1] && (name[0] == '"' || name[0] == '`') {
		quote := name[:1]
		name = strings.ReplaceAll(name[1:n-1], quote+quote, quote)
	}
	return strings.ToLower(name)
}

// SplitTableName splits and folds a dotted name such as sys_query_detail.table_name. Parts that
// are not given come back empty: a temporary table has no schema. The table behind a materialized
// view comes back as the view.
func SplitTableName(dotted string) (database, schema, name string) {
	dotted = Unpad(dotted)
	var parts []string
	start, quoted := 0, false
	for i := 0; i < len(dotted) && len(parts) < 2; i++ {
		switch {
		case dotted[i] == '"' && (quoted || i == start || dotted[i-1] == '"'):
			quoted = !quoted
		case dotted[i] == '.' && !quoted:
			parts, start = append(parts, FoldName(dotted[start:i])), i+1
		}
	}
	name = MaterializedViewName(FoldName(dotted[start:]))
	switch len(parts) {
	case 2:
		return parts[0], parts[1], name
	case 1:
		return "", parts[0], name
	}
	return "", "", name
}

// MaterializedViewName maps mv_tbl__sales__0, the table that stores a materialized view, to sales.
// Any other name is returned as it is.
func MaterializedViewName(table string) string {
	rest, ok := strings.CutPrefix(table, "mv_tbl__")
	if !ok {
		return table
	}
	if view, ok := strings.CutSuffix(strings.TrimRight(rest, "0123456789"), "__"); ok {
		return view
	}
	return table
}

// IsCutTableName reports whether a step's name fills the 136 bytes of table_name. It may then have
// lost its end, and matches by prefix only.
func IsCutTableName(database, schema, name string) bool {
	return len(database)+len(schema)+len(name)+2 >= tableNameWidth
}

// StateSuffix ends the name of the table in which a sliced model keeps its fingerprints.
const StateSuffix = "__slices"

// SparedTest is in the SQL of a dbt test whose result is known, so that it reads no rows.
const SparedTest = "where false limit 0) dbt_subquery"

// IsAboutState reports whether a statement of a test only asks what a sliced model has noted of its last run.
func IsAboutState(sql string) bool {
	return strings.Contains(sql, StateSuffix) || strings.Contains(sql, "::regclass::oid")
}

// IsPlannerTable reports whether a name is one of the temporary tables that Redshift fills when it
// rewrites a statement. They give even a SELECT insert steps.
func IsPlannerTable(name string) bool { return strings.HasPrefix(name, "volt_tt_") }

// Role is the part that a relation plays in dbt's run of a model.
type Role int

// The roles, by the suffix that dbt adds to the model's alias.
const (
	Final  Role = iota // no suffix: the model's own relation
	Swap               // __dbt_tmp: built, then renamed into place
	Backup             // __dbt_backup: the outgoing copy
	Batch              // __dbt_tmp and digits: the temporary table of an incremental, microbatch or snapshot run
)

// WorkingName is a relation's name with dbt's suffix taken off.
type WorkingName struct {
	Base string
	Role Role
	// Cut says that dbt may have shortened Base to fit 127 bytes, so that it is a prefix of the alias.
	Cut bool
}

// ParseWorkingName takes the __dbt_tmp family of suffixes off a folded name. A plain _tmp ending
// belongs to the model.
func ParseWorkingName(name string) WorkingName {
	i := strings.LastIndex(name, "__dbt_")
	if i <= 0 {
		return WorkingName{Base: name}
	}
	w := WorkingName{Base: name[:i], Cut: len(name) >= maxIdentifier}
	suffix := name[i+len("__dbt_"):]
	stamp, temporary := strings.CutPrefix(suffix, "tmp")
	stamp = strings.TrimPrefix(stamp, "_")
	switch {
	case suffix == "backup":
		w.Role = Backup
	case suffix == "tmp":
		w.Role = Swap
	case temporary && stamp != "" && strings.Trim(stamp, "0123456789t") == "":
		w.Role = Batch
		w.Cut = w.Cut || len(name) == 63 // the limit of dbt 1.0
	default:
		return WorkingName{Base: name}
	}
	return w
}

// Matches reports whether the name is a working name of the model with this alias.
func (w WorkingName) Matches(alias string) bool {
	return alias == w.Base || w.Cut && strings.HasPrefix(alias, w.Base)
}
