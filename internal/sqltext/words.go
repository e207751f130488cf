package sqltext

import "strings"

// IsKeyword reports whether a token is a word that cannot be a column or an alias where we look for one.
func (t Token) IsKeyword() bool {
	if t.Kind != Word {
		return false
	}
	switch t.Text {
	case "all", "and", "any", "as", "asc", "between", "by", "case", "cross", "desc", "distinct", "else", "end",
		"except", "exists", "false", "from", "full", "group", "having", "ilike", "in", "inner", "intersect",
		"interval", "into", "is", "join", "lateral", "left", "like", "limit", "minus", "natural", "not", "null",
		"offset", "on", "or", "order", "outer", "over", "partition", "pivot", "qualify", "right", "select", "set",
		"similar", "some", "then", "true", "union", "unpivot", "using", "values", "when", "where", "with":
		return true
	}
	return false
}

// Aggregates lists the built-in aggregate functions, with blanks between them.
const Aggregates = `any_value array_agg avg bit_and bit_or bool_and bool_or corr count covar_pop covar_samp every hll hll_combine
	hll_create_sketch json_agg jsonb_agg listagg max median min mode percentile_cont percentile_disc regr_intercept
	regr_slope stddev stddev_pop stddev_samp string_agg sum var_pop var_samp variance`

var aggregates = func() map[string]bool {
	all := map[string]bool{}
	for name := range strings.FieldsSeq(Aggregates) {
		all[name] = true
	}
	return all
}()

func isAggregate(name string) bool { return aggregates[name] }

// isCall reports whether token i names a function that is being called.
func (ts Tokens) isCall(i int) bool {
	return ts[i].Kind == Word && ts.At(i+1).Is("(") && (!ts[i].IsKeyword() || ts[i].IsAny("left", "right"))
}

// isScalarCall reports whether token i calls a function that works on each row. Casts and the
// names of types are free, and aggregates and windows have steps of their own.
func (ts Tokens) isScalarCall(i int) bool {
	if !ts.isCall(i) || isAggregate(ts[i].Text) || ts.At(i-1).IsAny("::", "as") {
		return false
	}
	return !ts[i].IsAny("cast", "varying", "rank", "dense_rank", "row_number", "lag", "lead", "first_value", "last_value", "ntile")
}

// isBareFunction reports whether a word is a value such as current_date, and so no column.
func isBareFunction(t Token) bool {
	return t.IsAny("sysdate", "current_date", "current_time", "current_timestamp", "localtime", "localtimestamp",
		"current_user", "session_user", "current_user_id", "current_aws_account", "current_role")
}
