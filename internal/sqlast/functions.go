package sqlast

import (
	"strings"

	"github.com/matadvisor/matadvisor/internal/sqltext"
)

// Behavior says what a function's result depends on.
type Behavior uint8

// The behaviors. A function that we do not know, such as a UDF, could have any of the others.
const (
	Unknown Behavior = iota
	// Scalar depends on its arguments alone.
	Scalar
	// Aggregate folds the rows of a group, and Ranking is only ever a window function.
	Aggregate
	Ranking
	// Clock, Random and Session can give another value for the same arguments.
	Clock
	Random
	Session
)

// Volatile reports whether two runs over the same rows can give different values.
func (b Behavior) Volatile() bool { return b == Clock || b == Random || b == Session }

// Behavior classifies the function that is called.
func (c *Call) Behavior() Behavior {
	if c.Name == "age" && len(c.Args) == 1 {
		return Clock
	}
	return behaviors[c.Name]
}

// Folds reports whether the call is an aggregate of a GROUP BY, as opposed to a window.
func (c *Call) Folds() bool { return c.Over == nil && c.Behavior() == Aggregate }

// GivesRows reports whether the call returns rows, which depend on its arguments alone.
func (c *Call) GivesRows() bool { return rowFunctions[c.Name] }

// Arbitrary reports whether the call is an aggregate whose result depends on the order in which rows reach it.
func (c *Call) Arbitrary() bool { return orderDependent[c.Name] }

// ReadsClock reports whether a string is one of those that Redshift reads as a time when it is cast or
// compared to one, such as 'now'.
func (l *Literal) ReadsClock() bool {
	const longest = len("' yesterday 00:00:00 '")
	if l.Kind != String || len(l.Text) > longest {
		return false
	}
	word, rest, _ := strings.Cut(strings.ToLower(strings.Trim(l.Text, "' ")), " ")
	return clockWords[word] && strings.Trim(rest, "0123456789:") == ""
}

// IsTime reports whether the cast gives a date or a time.
func (c *Cast) IsTime() bool { return timeTypes[c.Type] }

var (
	clockWords     = wordSet("now today yesterday tomorrow")
	timeTypes      = wordSet("date datetime timestamp timestamptz time timetz")
	orderDependent = wordSet("any_value listagg string_agg array_agg json_agg jsonb_agg mode")
	bareFunctions  = wordSet(`current_date current_time current_timestamp localtime localtimestamp sysdate
		current_user current_user_id session_user user current_role current_schema current_aws_account current_namespace`)
)

var behaviors = func() map[string]Behavior {
	all := map[string]Behavior{}
	for behavior, names := range functionNames {
		for name := range strings.FieldsSeq(names) {
			all[name] = behavior
		}
	}
	return all
}()

// functionNames holds Redshift's built-in functions, and the common ones that only PostgreSQL has.
var functionNames = map[Behavior]string{
	Clock: `getdate now timeofday sysdate current_date current_time current_timestamp localtime localtimestamp
		clock_timestamp statement_timestamp transaction_timestamp`,

	Random: `random rand gen_random_uuid uuid_generate_v4 uuid_string generate_uuid nextval`,

	Session: `current_user current_user_id session_user user current_role current_schema current_schemas current_aws_account
		current_namespace current_setting user_is_member_of role_is_member_of has_table_privilege has_schema_privilege
		has_database_privilege has_assumerole_privilege pg_backend_pid pg_last_query_id pg_last_copy_id slice_num version`,

	Aggregate: sqltext.Aggregates,

	Ranking: `cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank ratio_to_report row_number`,

	Scalar: `coalesce decode greatest grouping grouping_id isnull least nullif nvl nvl2 current_database

		abs acos asin atan atan2 cbrt ceil ceiling cos cot degrees dexp div dlog1 dlog10 exp floor ln log log10 mod pi pow
		power radians round sign sin sqrt tan trunc width_bucket

		add_months age convert_timezone date date_add date_cmp date_cmp_timestamp date_cmp_timestamptz date_diff date_part
		date_part_year date_trunc dateadd datediff datepart extract interval_cmp isfinite last_day make_date make_interval
		make_timestamp months_between next_day pgdate_part timestamp_cmp timestamp_cmp_date timestamp_cmp_timestamptz
		timestamptz_cmp timestamptz_cmp_date timestamptz_cmp_timestamp timezone to_char to_date to_number to_timestamp

		ascii bpcharcmp btrim bttext_pattern_cmp char_length character_length charindex chr collate concat concat_ws
		difference format initcap left len length lower lpad ltrim octet_length octetindex overlay position quote_ident
		quote_literal regexp_count regexp_instr regexp_like regexp_match regexp_replace regexp_split_to_array regexp_substr
		repeat replace replicate reverse right rpad rtrim soundex split_part starts_with strpos strtol substr substring
		text_to_int_alt text_to_numeric_alt textlen translate trim upper

		checksum crc32 encode farmfingerprint64 fnv_hash from_hex from_varbyte func_sha1 getbit hashtext md5 murmur3_32_hash
		sha sha1 sha2 sha256 to_hex to_varbyte

		array array_concat array_contains array_flatten array_length array_position array_to_string can_json_parse cardinality
		decimal_precision decimal_scale get_array_length is_array is_bigint is_boolean is_char is_decimal is_float is_integer
		is_object is_scalar is_smallint is_valid_json is_valid_json_array is_varchar json_array_length json_build_object
		json_extract_array_element_text json_extract_path json_extract_path_text json_parse json_serialize
		json_serialize_to_varbyte json_size json_typeof jsonb_array_length jsonb_build_object jsonb_extract_path
		jsonb_extract_path_text jsonb_typeof lower_attribute_names object size split_to_array string_to_array subarray
		to_json to_jsonb upper_attribute_names

		hll_cardinality hll_combine_sketches h3_fromlonglat h3_frompoint st_area st_astext st_contains st_distance
		st_distancesphere st_dwithin st_geohash st_geomfromtext st_intersects st_makepoint st_point st_setsrid st_within st_x st_y`,
}
