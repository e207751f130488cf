package incremental

import (
	"errors"
	"slices"

	"github.com/matadvisor/matadvisor/internal/dbtfile"
	"github.com/matadvisor/matadvisor/internal/emit"
	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// InputFilter is how an incremental run reads one input, at one place where the model names it.
type InputFilter struct {
	// Input is empty for a relation that the SQL names without ref() or source().
	Input source.NodeID `json:"input"`
	// Condition is in Jinja. It is empty for an input that is read whole, and searched for recent rows too.
	Condition string `json:"condition"`
	// ByKey says that the Condition is a list of keys, which no sort key narrows.
	ByKey bool `json:"by_key"`
	// Cursor is the column that shows a recent row, in the input and then in each view or table that passes it on unchanged.
	Cursor []NodeColumn `json:"cursor"`
	// RecentDays is how far back a run looks for the table's newest row, or 0 if it looks at all rows.
	RecentDays int   `json:"recent_days"`
	Place      Place `json:"place"`
}

// NodeColumn is a column of a model or a source.
type NodeColumn struct {
	Node   source.NodeID `json:"node"`
	Column string        `json:"column"`
}

// Place is where a model names an input.
type Place struct {
	// Ref is the tag. The code has it Uses times, and Use counts those before this one.
	Ref  string `json:"ref"`
	Use  int    `json:"use"`
	Uses int    `json:"uses"`
	// Offset and Name are where and how the compiled SQL names the input.
	Offset int    `json:"offset"`
	Name   string `json:"name"`
	// Alias is the name that a subquery must take there, or empty if the SQL gives it one.
	Alias string `json:"alias"`
}

func (s Spec) places() (all []dbtfile.Filter) {
	for _, in := range s.Inputs {
		p := in.Place
		all = append(all, dbtfile.Filter{Ref: p.Ref, Use: p.Use, Uses: p.Uses, Offset: p.Offset, Name: p.Name, Alias: p.Alias, Condition: in.Condition})
	}
	return all
}

func (s Spec) filters() []dbtfile.Filter {
	return slices.DeleteFunc(s.places(), func(f dbtfile.Filter) bool { return f.Condition == "" })
}

// Apply adds the config's filter to a model's code. The [Spec.Settings] are left to the caller.
func (s Spec) Apply(code string) (string, error) {
	if s.Method == ByFingerprint {
		return code, nil
	}
	if len(s.Inputs) == 0 {
		before, after := s.Wrapper()
		return dbtfile.Wrap(code, before, after)
	}
	return dbtfile.FilterCode(code, s.filters(), dbtfile.OnIncrementalRuns(emit.Comment(s.Why)))
}

// CodeOf returns a model's code with the filters on its inputs. A node that has no code gives its compiled SQL instead.
func (s Spec) CodeOf(n *source.Node) (string, error) {
	switch {
	case len(s.Inputs) == 0:
		return "", nil
	case n.Template == "":
		return dbtfile.FilterSQL(n.SQL, s.filters(), dbtfile.OnIncrementalRuns(emit.Comment(s.Why)))
	}
	return s.Apply(n.Template)
}

// RunSQL returns the query that an incremental run of a node would send, for a config that goes by a cursor.
func (s Spec) RunSQL(n *source.Node) (string, error) {
	table, filters := redshiftquirks.QuoteName(n.Relation.Schema, n.Relation.Name), s.filters()
	switch {
	case s.Method == ByFingerprint:
		return "", errors.New("what a sliced run sends depends on its fingerprints")
	case len(s.Inputs) == 0:
		return "select * from (\n" + sqltext.Body(n.SQL) + "\n) as src\nwhere " + emit.Compile(s.resultCondition(), table, nil), nil
	}
	for i := range filters {
		filters[i].Condition = emit.Compile(filters[i].Condition, table, s.places())
		filters[i].Alias = emit.Compile(filters[i].Alias, table, nil)
	}
	sql, err := dbtfile.FilterSQL(n.SQL, filters, dbtfile.Frame{})
	return sqltext.Body(sql), err
}
