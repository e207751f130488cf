package incremental

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/matadvisor/matadvisor/internal/dbtfile"
	"github.com/matadvisor/matadvisor/internal/emit"
	"github.com/matadvisor/matadvisor/internal/jinja"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Strategy is dbt's incremental_strategy.
type Strategy string

// The strategies that we advise.
const (
	Append       Strategy = "append"
	Merge        Strategy = "merge"
	DeleteInsert Strategy = "delete+insert"
	// Microbatch is only ever an alternative.
	Microbatch Strategy = "microbatch"
)

// Method is how a run finds what has changed.
type Method string

// ByCursor is dbt's own incremental, which goes by a load time. ByFingerprint is the sliced materialization.
const (
	ByCursor      Method = "cursor"
	ByFingerprint Method = "fingerprint"
)

// Period is a unit of the calendar.
type Period string

// The periods by which a model can depend on the clock.
const (
	Daily   Period = "day"
	Monthly Period = "month"
)

// ModelPlaceholder stands for the model's own SQL in a template.
const ModelPlaceholder = "<existing model SQL>"

// Spec is one incremental config. One that goes by a cursor filters the model's Inputs or, when it has none, the model's result.
type Spec struct {
	Strategy Strategy `json:"strategy"`
	Key      []string `json:"unique_key"`
	// Filter is the model's column whose newest value tells a run where to start.
	Filter string `json:"filter_column"`
	// FilterNotNull says that the filter column holds no NULL. Otherwise a keyed run reads such rows every time.
	FilterNotNull bool `json:"filter_not_null"`
	// OverlapDays is ignored without a key, where reading a row twice would double it.
	OverlapDays int `json:"lookback_days"`
	// Bucket is the unit, such as day, of a key that is a time bucket.
	Bucket string `json:"bucket"`
	// Sort, SortType and Dist are as they go into the config.
	Sort     []string `json:"sort"`
	SortType string   `json:"sort_type"`
	Dist     string   `json:"dist"`
	// Inputs holds the filter on each changing input, and Why a sentence on why they are exact.
	Inputs []InputFilter `json:"input_filters,omitempty"`
	Why    string        `json:"why_exact,omitempty"`
	// Sliced says that the Key need not be unique, as a run replaces all the rows of each touched key.
	Sliced bool `json:"replaces_slices"`
	// AuditColumns hold a clock or a value of the run. They will hold that of each row's last write.
	AuditColumns []string `json:"audit_columns,omitempty"`
	// Method is empty in a config that was read from a model, and is then that of a cursor.
	Method Method `json:"method,omitempty"`
	// Slices is the model's meta.sliced, if it goes by fingerprint.
	Slices *source.Slices `json:"sliced,omitempty"`
	// WholeEach is the period whose first run builds a sliced model whole, as its SQL uses the date. It may be empty.
	WholeEach Period `json:"whole_build_each,omitempty"`
	// SQLVaries says that a variable or a query may change the SQL of a sliced model, which is then built whole.
	SQLVaries bool `json:"sql_varies,omitempty"`
	// HasFewSlices says that the key of a sliced model looks like a label, so that most slices change at each run.
	HasFewSlices bool `json:"few_slices,omitempty"`
	// RecentPaths holds the load times by which a sliced model finds the recent rows of some inputs, in each model that they come through.
	RecentPaths []NodeColumn `json:"-"`
	// Code is the model's code with the filters on its Inputs.
	Code string `json:"-"`
}

// Setting is one argument of dbt's config(), with its value in Jinja.
type Setting struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// String writes name=value.
func (s Setting) String() string { return s.Name + "=" + s.Value }

// NewSetting writes one string, or a list of several, so that Jinja takes them as text.
func NewSetting(name string, values ...string) Setting {
	quoted := make([]string, len(values))
	for i, v := range values {
		quoted[i] = jinja.Quote(v)
	}
	if len(values) == 1 {
		return Setting{name, quoted[0]}
	}
	return Setting{name, "[" + strings.Join(quoted, ", ") + "]"}
}

// ConfigBlock writes a call of config().
func ConfigBlock(settings []Setting) string { return dbtfile.ConfigBlock(arguments(settings)) }

// Configure puts settings into the config() calls of a model's code, or adds a call. Tags are added to
// those that it has, and its own sort and dist stay.
func Configure(code string, settings []Setting) (string, error) {
	return dbtfile.Configure(code, arguments(settings))
}

func arguments(settings []Setting) []string {
	list := make([]string, len(settings))
	for i, s := range settings {
		list[i] = s.String()
	}
	return list
}

// Settings returns the arguments of config(). dbt puts key names into SQL as written, so they carry their quotes.
func (s Spec) Settings() []Setting {
	if s.Method == ByFingerprint {
		return []Setting{NewSetting("materialized", string(source.AsSliced)), {"meta", emit.Meta(s.Slices)}}
	}
	settings := []Setting{NewSetting("materialized", "incremental"), NewSetting("incremental_strategy", string(s.Strategy))}
	switch s.Strategy {
	case Append:
	case Microbatch:
		settings = append(settings, NewSetting("event_time", redshiftquirks.QuoteNameIfNeeded(s.Filter)), NewSetting("batch_size", s.Bucket),
			Setting{"lookback", strconv.Itoa(s.BatchesBack())}, NewSetting("begin", "YYYY-MM-DD"))
	default:
		settings = append(settings, NewSetting("unique_key", redshiftquirks.QuoteNames(s.Key)...))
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

// Wrapper returns the text that goes before and after the model's SQL to filter its result. Both are
// empty for a config whose filter is elsewhere: see [Spec.Apply].
func (s Spec) Wrapper() (before, after string) {
	if len(s.Inputs) > 0 || s.Strategy == Microbatch || s.Method == ByFingerprint {
		return "", ""
	}
	return "select * from (\n", "\n) as src\n{% if is_incremental() %}\n" + emit.Comment(s.Why) + "where " + s.resultCondition() + "\n{% endif %}\n"
}

// resultCondition picks a run's rows from the model's result, as src.
func (s Spec) resultCondition() string {
	// Qualified, or a column that the table lacks would bind to the outer query.
	column := "src." + emit.Name(s.Filter)
	if s.Strategy == Append {
		return column + " > " + emit.Cursor{Newest: s.Filter}.Cutoff()
	}
	condition := column + " >= " + emit.Cursor{Newest: s.Filter, LookbackDays: s.OverlapDays}.Cutoff()
	if s.FilterNotNull {
		return condition
	}
	return "(" + condition + " or " + column + " is null)"
}

// Template writes the whole model. Unless the config has its Code, ModelPlaceholder stands for the SQL.
func (s Spec) Template() string {
	if s.Code != "" {
		if configured, err := Configure(s.Code, s.Settings()); err == nil {
			return configured
		}
		return s.Code + "\n" + ConfigBlock(s.Settings()) // the last call outranks one that we cannot edit
	}
	before, after := s.Wrapper()
	return ConfigBlock(s.Settings()) + "\n" + before + ModelPlaceholder + after
}

// BatchesBack is microbatch's lookback, which counts batches.
func (s Spec) BatchesBack() int {
	if s.Bucket == "day" {
		return cmp.Or(s.OverlapDays, 1)
	}
	return 1
}
