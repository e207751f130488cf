package matadvisor

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/matadvisor/matadvisor/incremental"
	"github.com/matadvisor/matadvisor/internal/settings"
	"github.com/matadvisor/matadvisor/lineage/cost"
	"github.com/matadvisor/matadvisor/materialization"
	"github.com/matadvisor/matadvisor/materialization/plan"
	"github.com/matadvisor/matadvisor/probe"
	"github.com/matadvisor/matadvisor/redshiftquirks/capacity"
	"github.com/matadvisor/matadvisor/redshiftquirks/check"
	"github.com/matadvisor/matadvisor/source"
)

// Config is every setting of an analysis. Start from [DefaultConfig]: a zero threshold is a real 0.
type Config struct {
	// AsOf ends every window. Zero means the start of the newest statement, so that an old export
	// gives the same answer on any day. It and the two lookbacks take effect in Load.
	AsOf        time.Time
	Views       materialization.Config
	Incremental incremental.Config
	Plan        plan.Config
	Checks      check.Config
	Probes      probe.Config
	Price       cost.Price
	Capacity    capacity.Config
	// ExcludePackages and ExcludeModels, by name or unique id, get no advice.
	ExcludePackages, ExcludeModels []string
	// Nodes holds settings for single models and sources, by name or unique id. They outrank a node's own meta.matadvisor.
	Nodes       map[string]source.NodeSettings
	Dismissals  []check.Dismissal
	Regressions cost.Thresholds
	// Probe and Rehearse let Analyze query Sources.Warehouse, which costs compute. Rehearse probes too.
	Probe, Rehearse bool
	// Progress is called, by one goroutine at a time, during long work.
	Progress func(source.Progress)
}

// DefaultConfig returns the defaults.
func DefaultConfig() Config {
	return Config{
		Views: materialization.DefaultConfig(), Incremental: incremental.DefaultConfig(), Plan: plan.DefaultConfig(),
		Checks: check.DefaultConfig(), Probes: probe.DefaultConfig(), Regressions: cost.DefaultThresholds(),
		ExcludePackages: []string{"dbt_cost_optimization", "dbt_cost_optimization_package"},
	}
}

// maxLookbackDays keeps a window within what a time.Duration can hold.
const maxLookbackDays = 36500

// Validate reports a setting that no analysis can use.
func (c *Config) Validate() error {
	for _, days := range []float64{c.Views.LookbackDays, c.Incremental.LookbackDays} {
		if math.IsNaN(days) || days < 1 || days > maxLookbackDays {
			return fmt.Errorf("a lookback of %g days is not between 1 and %d (DefaultConfig gives the defaults)", days, maxLookbackDays)
		}
	}
	switch {
	case !isAmount(c.Price.RPU) || !isAmount(c.Price.Cluster):
		return errors.New("a price must be a number that is not negative")
	case c.Price.RPU > 0 && c.Price.Cluster > 0:
		return errors.New("give the price of an RPU or of a cluster, not both")
	case !isAmount(c.Capacity.BaseRPUs) || !isAmount(c.Capacity.ReservedRPUs):
		return errors.New("base and reserved RPUs must be numbers that are not negative")
	case c.Probes.Threshold > 1:
		return errors.New("the probe threshold is a share, and cannot be above 1")
	}
	return nil
}

func isAmount(f float64) bool { return f >= 0 && !math.IsInf(f, 0) }

func (c *Config) progress(stage string, done, total int64) {
	if c.Progress != nil {
		c.Progress(source.Progress{Stage: stage, Done: done, Total: total})
	}
}

func number[T int | int64 | float64](field *T) func(string) error {
	return func(value string) error {
		f, err := strconv.ParseFloat(value, 64)
		if err != nil || f < 0 || math.IsInf(f, 0) || float64(T(f)) != f {
			return fmt.Errorf("%q is not a fitting number: it must not be negative, and a count must be whole", value)
		}
		*field = T(f)
		return nil
	}
}

func flag(field *bool) func(string) error {
	return func(value string) error {
		isOn, err := strconv.ParseBool(value)
		if err != nil {
			return fmt.Errorf("%q is neither true nor false", value)
		}
		*field = isOn
		return nil
	}
}

func list[T ~string](field *[]T) func(string) error {
	return func(value string) error {
		*field = settings.SplitNames[T](value)
		return nil
	}
}

// groups reads a list in which names that rank alike have a bar between them.
func groups(field *[][]string) func(string) error {
	return func(value string) error {
		var items []string
		err := list(&items)(value)
		*field = nil
		for _, item := range items {
			*field = append(*field, strings.FieldsFunc(item, func(r rune) bool { return r == '|' || r == ' ' }))
		}
		return err
	}
}

func (c *Config) variables() map[string]func(string) error {
	inc := &c.Incremental
	return map[string]func(string) error{
		"table_materialization_lookback_days":                    number(&c.Views.LookbackDays),
		"table_materialization_min_query_count":                  number(&c.Views.MinQueryCount),
		"table_materialization_min_composite_score":              number(&c.Views.MinCompositeScore),
		"incremental_candidates_lookback_days":                   number(&inc.LookbackDays),
		"incremental_candidates_min_build_time_sec":              number(&inc.MinBuildSeconds),
		"incremental_candidates_min_size_gb":                     number(&inc.MinSizeGB),
		"incremental_candidates_min_compute_waste_score":         number(&inc.MinWasteScore),
		"incremental_candidates_min_compute_waste_avg_build_sec": number(&inc.MinWasteAvgBuildSeconds),
		"incremental_candidates_min_qualified_build_days":        number(&inc.MinQualifiedDays),
		"incremental_large_table_row_threshold":                  number(&inc.LargeRows),
		"incremental_large_table_gb_threshold":                   number(&inc.LargeGB),
		"incremental_unique_key_probe_threshold":                 number(&c.Probes.Threshold),
		"incremental_tier_strong_rate":                           number(&inc.StrongRate),
		"incremental_tier_candidate_rate":                        number(&inc.CandidateRate),
		"incremental_tier_moderate_rate":                         number(&inc.ModerateRate),
		"incremental_overlap_days":                               number(&inc.OverlapDays),
		"incremental_built_in_only":                              flag(&inc.BuiltInOnly),
		"plan_min_saved_seconds_per_day":                         number(&c.Plan.MinSavedSeconds),
		"plan_full_refresh_days":                                 number(&c.Plan.FullRefreshDays),
		"plan_retire_days":                                       number(&c.Plan.RetireDays),
		"max_stale_hours":                                        number(&c.Plan.MaxStaleHours),
		"probe_max_statements":                                   number(&c.Probes.MaxStatements),
		"rehearse_max_models":                                    number(&c.Probes.MaxRehearsals),
		"rehearse_max_overlap_days":                              number(&c.Probes.MaxOverlapDays),
		"checks_large_table_rows":                                number(&c.Checks.LargeRows),
		"checks_max_kept_share":                                  number(&c.Checks.MaxKeptShare),
		"checks_max_skew":                                        number(&c.Checks.MaxSkew),
		"checks_max_unsorted_percent":                            number(&c.Checks.MaxUnsorted),
		"checks_deep_copy_unsorted_percent":                      number(&c.Checks.DeepCopyUnsorted),
		"checks_max_deleted_percent":                             number(&c.Checks.MaxDeleted),
		"checks_max_stats_off_percent":                           number(&c.Checks.MaxStatsOff),
		"checks_max_interleaved_skew":                            number(&c.Checks.MaxInterleavedSkew),
		"checks_min_broadcasts_per_day":                          number(&c.Checks.MinBroadcasts),
		"checks_min_small_inserts_per_day":                       number(&c.Checks.MinSmallInserts),
		"checks_min_json_parses":                                 number(&c.Checks.MinJSONParses),
		"checks_max_joins":                                       number(&c.Checks.MaxJoins),
		"checks_min_wasted_seconds_per_day":                      number(&c.Checks.MinWastedSeconds),
		"checks_min_wait_seconds_per_day":                        number(&c.Checks.MinWaitSeconds),
		"checks_min_spilled_gb_per_day":                          number(&c.Checks.MinSpilledGB),
		"checks_min_wakeups_per_day":                             number(&c.Checks.MinWakeups),
		"serverless_base_rpus":                                   number(&c.Capacity.BaseRPUs),
		"serverless_reserved_rpus":                               number(&c.Capacity.ReservedRPUs),
		"regression_min_factor":                                  number(&c.Regressions.MinFactor),
		"regression_min_added_seconds_per_day":                   number(&c.Regressions.MinAddedSeconds),
		"update_time_names":                                      list(&inc.UpdateNames),
		"load_time_names":                                        list(&inc.LoadNames),
		"event_time_names":                                       list(&inc.EventNames),
		"key_names":                                              groups(&inc.KeyNames),
		"checks_off":                                             list(&c.Checks.Off),
		"exclude_packages":                                       list(&c.ExcludePackages),
		"exclude_models":                                         list(&c.ExcludeModels),
	}
}

// Set changes a setting by its variable's name: those of dbt-cost-optimization, and ours. One model's
// settings are MODEL.unique_key, MODEL.filter_column and MODEL.max_stale_hours. Lists are comma-separated.
func (c *Config) Set(name, value string) error {
	variables := c.variables()
	if set, ok := variables[name]; ok {
		if err := set(strings.TrimSpace(value)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		return nil
	}
	dot := strings.LastIndexByte(name, '.')
	model := name[:max(dot, 0)]
	override := c.Incremental.Models[model]
	switch setting := name[dot+1:]; {
	case model != "" && setting == "unique_key":
		_ = list(&override.Key)(value) // any text is a list
	case model != "" && setting == "filter_column":
		override.FilterColumn = strings.TrimSpace(value)
	case model != "" && setting == "max_stale_hours":
		return c.allowStale(model, value)
	default:
		names := slices.Collect(maps.Keys(variables))
		if model != "" {
			names = []string{model + ".unique_key", model + ".filter_column", model + ".max_stale_hours"}
		}
		return fmt.Errorf("no variable is named %q: did you mean %q?", name, settings.Nearest(name, names))
	}
	models := map[string]incremental.Override{} // a copy, as copies of a Config share the map
	maps.Copy(models, c.Incremental.Models)
	models[model], c.Incremental.Models = override, models
	return nil
}

func (c *Config) allowStale(model, value string) error {
	var hours float64
	if err := number(&hours)(strings.TrimSpace(value)); err != nil {
		return fmt.Errorf("%s.max_stale_hours: %w", model, err)
	}
	nodes := map[string]source.NodeSettings{} // a copy, as above
	maps.Copy(nodes, c.Nodes)
	own := nodes[model]
	own.MaxStaleHours = &hours
	nodes[model], c.Nodes = own, nodes
	return nil
}
