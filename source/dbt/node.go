package dbt

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	json "github.com/go-json-experiment/json/v1"

	"github.com/matadvisor/matadvisor/source"
)

var incrementalAware = regexp.MustCompile(`is_incremental|should_full_refresh|FULL_REFRESH|\{\{-?\s*this\b`)

var kinds = map[string]source.NodeKind{"model": source.Model, "source": source.Source, "seed": source.Seed, "snapshot": source.Snapshot}

// node is any entry of the manifest's nodes, sources or exposures, in any schema version.
type node struct {
	id           source.NodeID
	ResourceType string `json:"resource_type"`
	Name         string
	Package      string `json:"package_name"`
	Database     string
	Schema       string
	Alias        string
	Identifier   string
	RelationName string  `json:"relation_name"`
	Path         *string `json:"original_file_path"`
	Version      scalar
	Access       string
	Group        string
	Meta         meta
	SourceMeta   meta `json:"source_meta"`
	FQN          []string
	Tags         names
	LoadedAt     scalar `json:"loaded_at_field"`
	RawSQL       string `json:"raw_sql"`
	RawCode      string `json:"raw_code"`
	CompiledSQL  string `json:"compiled_sql"`
	CompiledCode string `json:"compiled_code"`
	Columns      columns
	Constraints  []constraint
	External     *struct{ Location string }
	DependsOn    struct {
		Nodes  []source.NodeID
		Macros []string
	} `json:"depends_on"`
	Attached source.NodeID `json:"attached_node"`
	Test     struct {
		Name, Namespace string
		Kwargs          struct {
			Column      names  `json:"column_name"`
			Columns     names  `json:"column_names"`
			Combination names  `json:"combination_of_columns"`
			List        names  `json:"column_list"`
			Condition   scalar `json:"row_condition"`
			Field       names
			Values      json.RawMessage
			Quote       scalar
		}
	} `json:"test_metadata"`
	Config struct {
		Enabled        *bool
		Materialized   source.Materialization
		UniqueKey      names `json:"unique_key"`
		Sort, Dist     names
		SortType       string `json:"sort_type"`
		Strategy       string `json:"incremental_strategy"`
		EventTime      scalar `json:"event_time"`
		BatchSize      string `json:"batch_size"`
		Lookback       *int
		Group          string
		OnSchemaChange string `json:"on_schema_change"`
		Meta           meta
		Predicates     names
		MorePredicates names `json:"incremental_predicates"`
		MergeOnly      names `json:"merge_update_columns"`
		MergeExcept    names `json:"merge_exclude_columns"`
		Bind           scalar
		FullRefresh    scalar `json:"full_refresh"`
		Contract       struct{ Enforced bool }
		PreHook        []hook `json:"pre-hook"`
		PostHook       []hook `json:"post-hook"`
		LoadedAt       scalar `json:"loaded_at_field"`
		Header         string `json:"sql_header"`
		Where          string
		Limit          scalar
		FailCalc       string `json:"fail_calc"`
		WarnIf         string `json:"warn_if"`
		ErrorIf        string `json:"error_if"`
		Severity       string
	}
}

// hook is the text of a hook, which old manifests give bare and others in an object.
type hook string

func (h *hook) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(h)) == nil {
		return nil
	}
	return lenient(json.Unmarshal(data, &struct{ SQL *string }{(*string)(h)}))
}

func (n *node) hookCode() (code []string) {
	for _, h := range slices.Concat(n.Config.PreHook, n.Config.PostHook) {
		code = append(code, string(h))
	}
	if n.Config.Header != "" {
		code = append(code, n.Config.Header)
	}
	return code
}

type constraint struct {
	Type    string
	Columns []string
}

func (c constraint) unique() bool { return c.Type == "primary_key" || c.Type == "unique" }

func (n *node) allConstraints() []constraint {
	all := slices.Clone(n.Constraints)
	for _, col := range n.Columns {
		all = append(all, col.Constraints...)
	}
	return all
}

type column struct {
	Name        string
	Type        string `json:"data_type"`
	Constraints []constraint
}

// columns keeps the order in which the YAML lists them.
type columns []column

func (cs *columns) UnmarshalJSON(data []byte) error {
	if len(data) <= len("{}") || data[0] != '{' {
		return nil
	}
	dec := json.NewDecoder(bytes.NewReader(data))
	return members(dec, func(name string) error {
		*cs = append(*cs, column{Name: name})
		return lenient(dec.Decode(&(*cs)[len(*cs)-1]))
	})
}

func (n *node) parents() []source.NodeID {
	return slices.Compact(slices.Sorted(slices.Values(n.DependsOn.Nodes)))
}

func (n *node) record(kind source.NodeKind, macros *macros) source.Node {
	c := &n.Config
	r := source.Node{
		ID: n.id, Kind: kind, Name: n.Name, Package: n.Package, Parents: n.parents(), Version: string(n.Version),
		Relation:    source.NewRelation(n.Database, n.Schema, cmp.Or(n.Identifier, n.Alias, n.Name)),
		RelationSQL: n.RelationName,
		SQL:         cmp.Or(n.CompiledCode, n.CompiledSQL), Template: cmp.Or(n.RawCode, n.RawSQL),
		FQN: n.FQN, Tags: n.Tags, LoadedAtField: string(cmp.Or(n.LoadedAt, c.LoadedAt)),
		Public: n.Access == "public", External: n.External != nil && n.External.Location != "",
		Config: source.ModelConfig{
			UniqueKey: c.UniqueKey, Sort: c.Sort, SortType: c.SortType, Dist: strings.Join(c.Dist, ","), Strategy: c.Strategy,
			LateBinding: strings.EqualFold(string(c.Bind), "false"), NoFullRefresh: c.FullRefresh == "false",
			AlwaysFullRefresh: c.FullRefresh == "true",
			Contract:          c.Contract.Enforced, HookCode: n.hookCode(), EventTime: string(c.EventTime),
			OnSchemaChange: c.OnSchemaChange, PreHooks: len(c.PreHook), Header: c.Header != "", Slices: c.Meta.slices(),
			BatchSize: c.BatchSize, BatchLookback: c.Lookback,
			PartialMerge: len(c.Predicates)+len(c.MorePredicates)+len(c.MergeOnly)+len(c.MergeExcept) > 0,
		},
	}
	if len(c.Predicates)+len(c.MorePredicates) == 0 {
		r.Config.MergeOnly, r.Config.MergeExcept = c.MergeOnly, c.MergeExcept
	}
	r.Config.Hooks = len(r.Config.HookCode) > 0
	r.Macros = macros.usedBy(r.Template, n.DependsOn.Macros)
	// A macro of the project's own may hold the filter.
	r.Unfiltered = strings.Contains(r.Template, "{{") && !incrementalAware.MatchString(r.Template) &&
		!slices.ContainsFunc(n.DependsOn.Macros, func(id string) bool {
			return incrementalAware.MatchString(id) || !strings.HasPrefix(id, "macro.dbt.") && !strings.HasPrefix(id, "macro.dbt_utils.")
		})
	if n.Path != nil {
		r.Path = strings.ReplaceAll(*n.Path, `\`, "/")
	}
	// dbt injects another project's model with an empty path and the default config, which reads as a view.
	if kind == source.Model && n.Path != nil && r.Path == "" && r.Template == "" {
		r.Kind = source.Stub
	} else if kind == source.Model {
		r.Materialized = cmp.Or(c.Materialized, source.AsView)
	}
	if c.Contract.Enforced {
		all := n.allConstraints()
		r.Config.Constraints = len(all) > 0
		r.Config.ForeignKey = slices.ContainsFunc(all, func(c constraint) bool { return c.Type == "foreign_key" })
	}
	for _, constraint := range n.Constraints {
		if constraint.unique() && len(constraint.Columns) > 0 {
			r.Keys = append(r.Keys, source.DeclaredKey{Columns: foldAll(constraint.Columns)})
		}
	}
	for _, col := range n.Columns {
		notNull := slices.ContainsFunc(col.Constraints, func(c constraint) bool { return c.Type == "not_null" })
		r.Columns = append(r.Columns, source.Column{Name: col.Name, Type: col.Type, NotNull: notNull && c.Contract.Enforced})
		if slices.ContainsFunc(col.Constraints, constraint.unique) {
			r.Keys = append(r.Keys, source.DeclaredKey{Columns: foldAll([]string{col.Name})})
		}
	}
	return r
}

// catalog is catalog.json.
type catalog struct {
	Nodes, Sources map[source.NodeID]struct {
		Columns map[string]struct {
			Type  string
			Index int
		}
		Stats map[string]struct{ Value scalar }
	}
}

func (c *catalog) tables(nodes []source.Node) (tables []source.Table) {
	for _, n := range nodes {
		entry, ok := c.Nodes[n.ID]
		if !ok {
			entry, ok = c.Sources[n.ID]
		}
		if !ok {
			continue
		}
		t := source.Table{Relation: n.Relation}
		for name, column := range entry.Columns {
			t.Columns = append(t.Columns, source.Column{Name: name, Type: column.Type})
		}
		slices.SortFunc(t.Columns, func(a, b source.Column) int {
			return cmp.Or(cmp.Compare(entry.Columns[a.Name].Index, entry.Columns[b.Name].Index), cmp.Compare(a.Name, b.Name))
		})
		if rows, err := strconv.ParseFloat(string(entry.Stats["rows"].Value), 64); err == nil {
			t.StoredRows = new(int64(rows))
		}
		// dbt-redshift gives the size as 1 MB blocks times a million.
		if size, err := strconv.ParseFloat(string(entry.Stats["size"].Value), 64); err == nil {
			t.Bytes = new(int64(size / 1e6 * (1 << 20)))
		}
		tables = append(tables, t)
	}
	return tables
}
