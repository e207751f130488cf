package source

import "time"

// NodeID is dbt's unique id, such as model.shop.orders.
type NodeID string

// Project is what the advisor needs of a dbt project.
type Project struct {
	// Name is the root package. Models of other packages are not the user's to edit.
	Name string
	// Adapter is dbt's adapter_type. Empty is taken for Redshift.
	Adapter string
	Nodes   []Node
	// Tests and Exposures read nodes and build nothing.
	Tests, Exposures []Consumer
	// Tables holds what dbt's own catalog knows. A Catalog's answer takes precedence.
	Tables   []Table
	Warnings []Warning
	// TestedAt is when the tests ran whose results the Keys of the nodes hold, or the zero time.
	TestedAt time.Time
}

// Installed reports whether a node belongs to an installed package, whose files dbt deps overwrites.
func (p *Project) Installed(n *Node) bool {
	return p.Name != "" && n.Package != "" && n.Package != p.Name
}

// Consumer is a test or an exposure.
type Consumer struct {
	ID      NodeID
	Parents []NodeID
	// Check is set on a test whose meaning is known.
	Check *Check
}

// NodeKind is a node's resource type. The zero value is a model.
type NodeKind int

// The kinds of node. A Stub stands for a model of another project: it ends the lineage and gets no advice.
const (
	Model NodeKind = iota
	Source
	Seed
	Snapshot
	Stub
)

// Materialization is how dbt builds a model. The set is open; a custom one gets no advice.
type Materialization string

// The materializations that dbt has built in.
const (
	AsView             Materialization = "view"
	AsEphemeral        Materialization = "ephemeral"
	AsTable            Materialization = "table"
	AsIncremental      Materialization = "incremental"
	AsMaterializedView Materialization = "materialized_view"
)

// AsSliced is the materialization that a patch adds. Its config is a [Slices].
const AsSliced Materialization = "sliced"

// Node is a model, source, seed or snapshot.
type Node struct {
	ID           NodeID
	Kind         NodeKind
	Name         string
	Package      string
	Relation     Relation
	Materialized Materialization
	Parents      []NodeID
	// RelationSQL is how ref() or source() writes the Relation. It may be empty.
	RelationSQL string
	// Version is set on a versioned model.
	Version string
	// Path is the model's file, relative to its package, with forward slashes.
	Path string
	// SQL is the compiled query, and Template the file's text with its Jinja. Either may be empty.
	SQL, Template string
	// Macros holds those that the Template calls, at any depth, but for dbt's own.
	Macros []Macro
	// FQN is the node's place in dbt_project.yml: its package, its folders and its name. It may be nil.
	FQN []string
	// Tags holds the node's dbt tags, from all levels of its config.
	Tags []string
	// LoadedAtField is the loaded_at_field of a source, as written.
	LoadedAtField string
	// Columns holds what the project's YAML documents, which is seldom all of them.
	Columns []Column
	Keys    []DeclaredKey
	Config  ModelConfig
	// Public marks a model that other projects may read, and External a source outside Redshift's storage.
	Public, External bool
	// Group is the node's dbt group. Owner is the owner in its meta, or else that of its group.
	Group, Owner string
	// Settings holds what the node's meta.matadvisor says.
	Settings NodeSettings
	// Unfiltered says that the model's code is known never to tell an incremental run from a full one.
	Unfiltered bool
	// HasUnitTests says that the project has a unit test of the model.
	HasUnitTests bool
}

// NodeSettings is what a team has decided about one model or source. A declaration is evidence for a
// premise, unless the SQL, the log or a probe shows otherwise.
type NodeSettings struct {
	// UniqueKey declares that a model's key never changes for a row.
	UniqueKey []string
	// Cursor declares a column that moves forward whenever a row is added or changed.
	Cursor string
	// AppendOnly declares that the rows of a source are never updated or deleted.
	AppendOnly bool
	// KeepsHistory declares whether an incremental model is meant to keep rows that a rebuild would lack. It may be nil.
	KeepsHistory *bool
	// Frozen declares that the changes of a source or a model may wait for the next full refresh of the sliced models that read it.
	Frozen bool
	// MaxStaleHours is how old a view's data may get once it is stored, or nil.
	MaxStaleHours *float64
	// Dismiss is the reason why the plan is to leave a model alone, or empty.
	Dismiss string
	// Accept gives the reason for each hazard or finding that the team lives with.
	Accept map[Code]string
}

// Macro is a Jinja macro. Its Code is empty when the manifest lacks it.
type Macro struct{ Package, Name, Code string }

// Is reports whether the node is a model with this materialization.
func (n *Node) Is(m Materialization) bool { return n.Kind == Model && n.Materialized == m }

// KeepsRows reports whether a run of the model writes only a part of its table.
func (n *Node) KeepsRows() bool { return n.Is(AsIncremental) || n.Is(AsSliced) }

// Inlined reports whether each reader computes the node anew: a view or an ephemeral.
func (n *Node) Inlined() bool { return n.Is(AsView) || n.Is(AsEphemeral) }

// Selector names the node on dbt's command line.
func (n *Node) Selector() string {
	if n.Version != "" {
		return n.Name + ".v" + n.Version
	}
	return n.Name
}

// ModelConfig is the part of a model's config that bears on advice.
type ModelConfig struct {
	UniqueKey, Sort []string
	SortType, Dist  string
	Strategy        string
	// PartialMerge says that a run may leave rows or columns as they were, through incremental_predicates or a list of columns to merge.
	PartialMerge bool
	// MergeOnly and MergeExcept are those lists. With neither, PartialMerge stands for predicates.
	MergeOnly, MergeExcept []string
	// OnSchemaChange is on_schema_change.
	OnSchemaChange string
	// EventTime is the event_time of a model or a source, by which microbatch filters it.
	EventTime string
	// BatchSize and BatchLookback are the batch_size and lookback of a microbatch model. The lookback is nil unless it is set.
	BatchSize     string
	BatchLookback *int
	// LateBinding is bind=false, Contract an enforced contract, and Hooks any pre-hook, post-hook or sql_header.
	LateBinding, Contract, Hooks bool
	// HookCode holds the text of each hook and of the sql_header, where it is known.
	HookCode []string
	// NoFullRefresh is full_refresh=false, under which dbt ignores --full-refresh.
	NoFullRefresh bool
	// AlwaysFullRefresh is full_refresh=true, under which every run is one.
	AlwaysFullRefresh bool
	// PreHooks counts the first entries of HookCode that are pre-hooks, and Header says that the last is a sql_header.
	PreHooks int
	Header   bool
	// Constraints says that an enforced contract has any, and ForeignKey that one is a foreign key.
	Constraints, ForeignKey bool
	// Slices is the model's meta.sliced, or nil.
	Slices *Slices
}

// DeclaredKey is a set of columns that a test or constraint says is unique.
type DeclaredKey struct {
	Columns []string
	// Tested says that tests check its uniqueness and each part's NOT NULL, and Proven that they ran over all rows and passed.
	Tested, Proven bool
	// Refuted says that one of those tests found rows.
	Refuted bool
}
