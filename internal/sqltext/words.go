package sqltext

// isKeyword reports whether a token is a word that cannot be a column or an alias where we look for one.
func isKeyword(t Token) bool {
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

func isAggregate(name string) bool {
	switch name {
	case "count", "sum", "avg", "min", "max", "median", "listagg", "any_value", "bool_and", "bool_or", "bit_and",
		"bit_or", "stddev", "stddev_samp", "stddev_pop", "variance", "var_samp", "var_pop", "percentile_cont",
		"percentile_disc", "hll", "hll_create_sketch", "hll_combine", "string_agg", "array_agg", "every":
		return true
	}
	return false
}

// IsCall reports whether token i names a function that is being called.
func (ts Tokens) IsCall(i int) bool {
	return ts[i].Kind == Word && ts.At(i+1).Is("(") && (!isKeyword(ts[i]) || ts[i].IsAny("left", "right"))
}

// isScalarCall reports whether token i calls a function that works on each row. Casts and the
// names of types are free, and aggregates and windows have steps of their own.
func (ts Tokens) isScalarCall(i int) bool {
	if !ts.IsCall(i) || isAggregate(ts[i].Text) || ts.At(i-1).IsAny("::", "as") {
		return false
	}
	return !ts[i].IsAny("cast", "varying", "rank", "dense_rank", "row_number", "lag", "lead", "first_value", "last_value", "ntile")
}

// Volatility says why an expression can give another value at another time.
type Volatility int

// The kinds of volatile value.
const (
	Stable Volatility = iota
	Clock
	Random
	CurrentUser
)

// Volatility classifies token i. A column that is merely named like a function is Stable.
func (ts Tokens) Volatility(i int) Volatility {
	t := ts[i]
	if t.Kind == String {
		return ts.literalClock(i)
	}
	if t.Kind != Word || ts.At(i-1).Is("as") {
		return Stable
	}
	if ts.At(i + 1).Is("(") {
		switch t.Text {
		case "getdate", "now", "timeofday", "clock_timestamp", "statement_timestamp", "transaction_timestamp":
			return Clock
		case "age":
			if len(ts.Inside(i+1).Split(",")) == 1 {
				return Clock
			}
		case "random", "rand", "gen_random_uuid", "uuid_generate_v4", "uuid_string", "generate_uuid":
			return Random
		case "current_setting", "user_is_member_of", "role_is_member_of", "has_table_privilege", "has_schema_privilege", "has_database_privilege":
			return CurrentUser
		}
	}
	if ts.At(i-1).Is(".") || ts.At(i+1).Is(".") {
		return Stable
	}
	switch t.Text {
	case "sysdate", "current_date", "current_time", "current_timestamp", "localtime", "localtimestamp":
		return Clock
	case "current_user", "session_user", "current_user_id", "current_aws_account", "current_role", "user":
		return CurrentUser
	}
	return Stable
}

// literalClock recognises 'now'::timestamp, date 'today' and cast('today' as date).
func (ts Tokens) literalClock(i int) Volatility {
	switch ts[i].Text {
	case "'now'", "'today'", "'yesterday'", "'tomorrow'":
		isTime := func(t Token) bool { return t.IsAny("date", "timestamp", "timestamptz") }
		if isTime(ts.At(i-1)) || ts.At(i+1).IsAny("::", "as") && isTime(ts.At(i+2)) {
			return Clock
		}
	}
	return Stable
}
