package redshiftquirks

import "strings"

// Dialect is the kind of server that SQL is written for. The zero value is Redshift.
type Dialect int

// The dialects. PostgreSQL stands in for Redshift in tests, and can hold archived system views.
const (
	Redshift Dialect = iota
	PostgreSQL
)

// DialectOf tells the dialect from the result of version().
func DialectOf(version string) Dialect {
	if strings.Contains(strings.ToLower(version), "redshift") {
		return Redshift
	}
	return PostgreSQL
}

// QuoteName quotes each part of a name that is not empty, and joins them with dots.
func QuoteName(parts ...string) string {
	quoted := make([]string, 0, len(parts))
	for _, part := range parts {
		if part != "" {
			quoted = append(quoted, `"`+strings.ReplaceAll(part, `"`, `""`)+`"`)
		}
	}
	return strings.Join(quoted, ".")
}

// QuoteNameIfNeeded leaves a plain lower-case name that is not a reserved word as it is, and quotes any other.
func QuoteNameIfNeeded(name string) string {
	plain := name != "" && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz_0123456789") == "" && (name[0] < '0' || name[0] > '9')
	if plain && !isReserved[name] {
		return name
	}
	return QuoteName(name)
}

// QuoteString writes text as an SQL expression. A backslash escapes in Redshift's literals and not
// in PostgreSQL's, so it is written as chr(92), which means the same in both.
func QuoteString(text string) string {
	literal := "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if !strings.Contains(text, `\`) {
		return literal
	}
	return "(" + strings.ReplaceAll(literal, `\`, `' || chr(92) || '`) + ")"
}

var isReserved = func() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(reserved) {
		words[word] = true
	}
	return words
}()

// The words that Redshift or PostgreSQL reserves.
const reserved = " aes128 aes256 all allowoverwrite analyse analyze and any array as asc asymmetric authorization az64" +
	" backup between binary blanksasnull both bytedict bzip2 case cast check collate collation column concurrently" +
	" constraint create credentials cross current_catalog current_date current_role current_schema current_time" +
	" current_timestamp current_user current_user_id default deferrable deflate defrag delta delta32k desc disable" +
	" distinct do else emptyasnull enable encode encrypt encryption end except explicit false fetch for foreign" +
	" freeze from full globaldict256 globaldict64k grant group gzip having identity ignore ilike in initially inner" +
	" intersect interval into is isnull join language lateral leading left like limit localtime localtimestamp lun" +
	" luns lzo lzop minus mostly16 mostly32 mostly8 natural new not notnull null nulls off offline offset oid old on" +
	" only open or order outer overlaps parallel partition percent permissions pivot placing primary qualify raw" +
	" readratio recover references rejectlog resort respect restore returning right select session_user similar" +
	" snapshot some symmetric sysdate system table tablesample tag tdes text255 text32k then timestamp to top" +
	" trailing true truncatecolumns union unique unnest unpivot user using variadic verbose wallet when where" +
	" window with without "

// QuoteNames calls QuoteNameIfNeeded on each of some names.
func QuoteNames(names []string) []string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = QuoteNameIfNeeded(name)
	}
	return quoted
}
