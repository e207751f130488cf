package writes

import (
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/lineage/internal/match"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Overwrites counts the statements that changed or removed rows which a table already had.
type Overwrites struct {
	Deletes, Truncates, Swaps int64
	CutMerges                 int64
	Updates, UnreadUpdates    int64
	Sets                      map[string]int64
	Copies                    int64
}

// addOverwrite counts what a write does to the rows that its table already has.
func (l *Log) addOverwrite(w *write, id graph.Relation) {
	isBare := id == graph.None && w.target.Schema == ""
	if !w.InTables || id == graph.None && !isBare {
		return
	}
	tables := []graph.Relation{id}
	if isBare {
		tables = l.namesakes(w.Statement, w.target)
	}
	for _, table := range tables {
		o := &l.Tables[table].Overwrites
		switch w.verb {
		case sqltext.Delete:
			o.Deletes++
			l.noteUpsertHalf(w, table)
		case sqltext.Truncate:
			o.Truncates++
		case sqltext.Update, sqltext.Merge:
			o.addUpdate(sqltext.ReadOverwrite(w.Text, w.TextCut), w.verb, l.graph.Relations[table].Table)
		case sqltext.CreateTableAs:
			l.addSwap(table)
		default:
			if isBare {
				l.noteEnd(w.Statement, table)
			}
			if w.verb == sqltext.Insert && w.Says.Reads == 1 {
				l.noteUpsertHalf(w, table)
			}
		}
	}
}

func (o *Overwrites) addUpdate(update sqltext.Overwrite, verb sqltext.Verb, table *source.Table) {
	if update.Deletes {
		o.Deletes++
		return
	}
	o.Updates++
	if update.MayDelete && verb == sqltext.Merge {
		o.CutMerges++
	}
	if update.Sets == nil {
		o.UnreadUpdates++
	}
	if copiesWholeRows(update, table) {
		o.Copies++
	}
	for _, column := range update.Sets {
		if o.Sets == nil {
			o.Sets = map[string]int64{}
		}
		o.Sets[strings.Clone(column)]++
	}
}

// copiesWholeRows reports whether an update takes every column from a staging table, as a replication tool's does. The table may be nil.
func copiesWholeRows(update sqltext.Overwrite, table *source.Table) bool {
	isLeftOut := func(column source.Column) bool {
		name := strings.ToLower(column.Name)
		return !slices.Contains(update.Sets, name) && !slices.Contains(update.Keys, name)
	}
	return update.Copies && table != nil && len(table.Columns) > 0 && !slices.ContainsFunc(table.Columns, isLeftOut)
}

// namesakes returns the tables that a written name can stand for. The search path is not logged.
func (l *Log) namesakes(s *match.Statement, name source.Relation) (tables []graph.Relation) {
	wroteTemporaryTable := s.Says.Temporary || s.Written.Name != "" && s.Written.Schema == ""
	if wroteTemporaryTable {
		return nil
	}
	for _, id := range l.graph.Namesakes(name.Name) {
		known := l.graph.Relations[id].Name
		inDatabase := name.Database == "" || name.Database == known.Database
		inSchema := name.Schema == "" || name.Schema == known.Schema
		if inDatabase && inSchema {
			tables = append(tables, id)
		}
	}
	return tables
}

// addDefinition counts a statement that drops, renames or appends to a table, and has no steps.
func (l *Log) addDefinition(s *match.Statement, verb sqltext.Verb) {
	if !s.InTables {
		return
	}
	target := s.Target()
	switch verb {
	case sqltext.ReplaceSchema:
		for id := range l.graph.Relations {
			if name := l.graph.Relations[id].Name; name.Schema == target.Name && name.Database == target.Database {
				l.addSwap(graph.Relation(id))
			}
		}
	case sqltext.Append:
		for _, id := range l.namesakes(s, target) {
			l.noteEnd(s, id)
		}
		for _, id := range l.namesakes(s, s.Says.Others[0]) {
			l.Tables[id].Overwrites.Truncates++
		}
	case sqltext.AddColumn:
		for _, id := range l.namesakes(s, target) {
			if table := &l.Tables[id]; s.Start.After(table.ColumnAdded) {
				table.ColumnAdded = s.Start
			}
		}
	case sqltext.Share:
		for id := range l.graph.Relations {
			name := l.graph.Relations[id].Name
			isShared := func(shared source.Relation) bool {
				return (shared.Schema == "" || shared.Schema == name.Schema) && (shared.Name == "" || shared.Name == name.Name)
			}
			l.Tables[id].IsShared = l.Tables[id].IsShared || slices.ContainsFunc(s.Says.Others, isShared)
		}
	default:
		renamed := source.Relation{Database: target.Database, Schema: target.Schema, Name: s.Says.NewName}
		for _, name := range []source.Relation{target, renamed} {
			if redshiftquirks.ParseWorkingName(name.Name).Role != redshiftquirks.Final {
				continue
			}
			for _, id := range l.namesakes(s, name) {
				l.addSwap(id)
			}
		}
	}
}

// addSwap passes over a table that dbt builds, as that is how dbt builds it.
func (l *Log) addSwap(id graph.Relation) {
	if node := l.graph.OwnerOf(id); node == graph.None || l.graph.Vertices[node].IsSource {
		l.Tables[id].Overwrites.Swaps++
	}
}
