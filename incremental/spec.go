package incremental

import (
	"fmt"
	"strings"

	"github.com/matadvisor/matadvisor/redshiftquirks"
)

// Strategy is dbt's incremental_strategy.
type Strategy string

// The strategies that we advise.
const (
	Append       Strategy = "append"
	Merge        Strategy = "merge"
	DeleteInsert Strategy = "delete+insert"
)

// ModelPlaceholder stands for the model's own SQL in a template.
const ModelPlaceholder = "<existing model SQL>"

// Spec is one incremental config. It filters the model's output, not its inputs, which keeps every
// row that it selects right.
type Spec struct {
	Strategy Strategy `json:"strategy"`
	Key      []string `json:"unique_key"`
	Filter   string   `json:"filter_column"`
	// FilterNotNull says that the filter column holds no NULL. Otherwise a keyed run reads such rows every time.
	FilterNotNull bool `json:"filter_not_null"`
	// OverlapDays is ignored without a key, where reading a row twice would double it.
	OverlapDays int `json:"lookback_days"`
	// Bucket is the unit, such as day, to which the cutoff is truncated when the key is a time bucket.
	Bucket string `json:"bucket"`
	// Sort, SortType and Dist are as they go into the config.
	Sort     []string `json:"sort"`
	SortType string   `json:"sort_type"`
	Dist     string   `json:"dist"`
}

// Condition writes the comparison that selects a run's rows, given SQL for the filter column and
// for its newest value in the table. The wrap function encloses the cutoff, as in a subquery.
func (s Spec) Condition(column, newest string, wrap func(cutoff string) string) string {
	// On an empty table the newest value is NULL, which would select nothing ever after.
	cutoff := "coalesce(" + newest + ", '1900-01-01')"
	if s.Strategy == Append {
		return column + " > " + wrap(cutoff)
	}
	if s.OverlapDays > 0 { // an interval, as DATEADD is not documented for timestamptz
		cutoff += fmt.Sprintf(" - interval '%d days'", s.OverlapDays)
	}
	if s.Bucket != "" {
		cutoff = "date_trunc(" + redshiftquirks.QuoteString(s.Bucket) + ", " + cutoff + ")"
	}
	condition := column + " >= " + wrap(cutoff)
	if s.FilterNotNull {
		return condition
	}
	return "(" + condition + " or " + column + " is null)"
}

// Setting is one argument of dbt's config(), with its value in Jinja.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// String writes name=value.
func (s Setting) String() string { return s.Name + "=" + s.Value }

var jinjaText = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\n", `\n`, "\r", `\r`, "{", `\x7b`, "}", `\x7d`)

// NewSetting writes one string, or a list of several, so that Jinja takes them as text.
func NewSetting(name string, values ...string) Setting {
	quoted := make([]string, len(values))
	for i, v := range values {
		quoted[i] = "'" + jinjaText.Replace(v) + "'"
	}
	if len(values) == 1 {
		return Setting{name, quoted[0]}
	}
	return Setting{name, "[" + strings.Join(quoted, ", ") + "]"}
}

// ConfigBlock writes a call of config().
func ConfigBlock(settings []Setting) string {
	lines := make([]string, len(settings))
	for i, s := range settings {
		lines[i] = s.String()
	}
	if line := strings.Join(lines, ", "); len(line) <= 70 {
		return "{{ config(" + line + ") }}"
	}
	return "{{ config(\n    " + strings.Join(lines, ",\n    ") + "\n) }}"
}

func quoteAll(names []string) []string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = redshiftquirks.QuoteNameIfNeeded(name)
	}
	return quoted
}

// Settings returns the arguments of config(). dbt puts key names into SQL as written, so they carry their quotes.
func (s Spec) Settings() []Setting {
	settings := []Setting{NewSetting("materialized", "incremental"), NewSetting("incremental_strategy", string(s.Strategy))}
	if s.Strategy != Append {
		settings = append(settings, NewSetting("unique_key", quoteAll(s.Key)...))
	}
	// The one mode that both parses under a contract and never shrinks a column.
	settings = append(settings, NewSetting("on_schema_change", "append_new_columns"))
	if len(s.Sort) > 0 {
		settings = append(settings, NewSetting("sort", s.Sort...))
	}
	if s.SortType != "" {
		settings = append(settings, NewSetting("sort_type", s.SortType))
	}
	if s.Dist != "" {
		settings = append(settings, NewSetting("dist", s.Dist))
	}
	return settings
}

// Wrapper returns the text that goes before and after the model's SQL.
func (s Spec) Wrapper() (before, after string) {
	name := strings.ReplaceAll(redshiftquirks.QuoteNameIfNeeded(s.Filter), "{", "{{ '{' }}")
	// Qualified, or a column that the table lacks would bind to the outer query.
	condition := s.Condition("src."+name, "max(t."+name+")", func(cutoff string) string {
		// One row that is dated far ahead would otherwise hold the watermark there for good. In a subquery the clock is read once.
		return "(\n    select " + cutoff + "\n    from {{ this }} as t\n    where t." + name + " <= (select getdate())\n)"
	})
	return "select * from (\n", "\n) as src\n{% if is_incremental() %}\nwhere " + condition + "\n{% endif %}\n"
}

// Template writes the whole model, with ModelPlaceholder for its SQL.
func (s Spec) Template() string {
	before, after := s.Wrapper()
	return ConfigBlock(s.Settings()) + "\n" + before + ModelPlaceholder + after
}
