package sqltext

import "strings"

// IsDear reports whether a function parses, searches or hashes text, and so costs far more a row than a scan does.
func IsDear(function string) bool {
	switch function {
	case "md5", "sha", "sha1", "sha2", "func_sha1", "is_valid_json", "is_valid_json_array", "can_json_parse":
		return true
	}
	const userFunctionPrefix = "f_" // which Redshift reserves for them
	return strings.HasPrefix(function, "json") || strings.HasPrefix(function, "regexp_") || strings.HasPrefix(function, userFunctionPrefix)
}

// countOperators counts the aggregates and windows that a statement's own text asks for.
func (ts Tokens) countOperators() (aggregates, windows int) {
	var groups, folds bool
	for i := range ts {
		if ts[i].Kind != Word {
			continue
		}
		switch ts[i].Text {
		case "group":
			if ts.At(i + 1).Is("by") {
				groups = true
				aggregates++
			}
		case "distinct":
			if !ts.At(i + 1).Is("from") {
				aggregates++
			}
		case "union", "intersect", "except", "minus":
			if !ts.At(i + 1).Is("all") {
				aggregates++
			}
		case "over":
			windows++
		default:
			folds = folds || ts.At(i+1).Is("(") && isAggregate(ts[i].Text)
		}
	}
	if folds && !groups {
		aggregates++
	}
	return aggregates, windows
}
