package writes

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unique"

	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/lineage/internal/graph"
)

// upsertSpan is the longest time from a loader's DELETE to the INSERT that puts the rows back.
const upsertSpan = time.Hour

// upsertHalf is a DELETE of the keys of a staging table, or an INSERT of its rows.
type upsertHalf struct {
	table   graph.Relation
	staging unique.Handle[sqltext.Name]
	start   time.Time
	// keys holds those that a DELETE goes by, or that an INSERT takes one row of each of.
	keys       []string
	isDeletion bool
}

// noteUpsertHalf looks only at the tables that dbt does not build, as dbt's own runs are judged by their SQL.
func (l *Log) noteUpsertHalf(w *write, table graph.Relation) {
	if w.TextCut || l.graph.IsModel(l.graph.OwnerOf(table)) {
		return
	}
	var staging sqltext.Name
	var keys []string
	if w.verb == sqltext.Insert {
		staging, keys = sqltext.InsertedTable(w.Text)
	} else {
		staging, keys = sqltext.DeletedKeys(w.Text)
	}
	isDedupe := false
	if w.verb == sqltext.Delete && keys == nil {
		staging, keys = sqltext.DedupedKeys(w.Text)
		isDedupe = staging.Name == w.target.Name
	}
	for i := range keys {
		keys[i] = strings.Clone(keys[i])
	}
	half := upsertHalf{table, unique.Make(staging), w.Start, keys, w.verb == sqltext.Delete}
	switch {
	case isDedupe: // it keeps a row of each key, whenever the new ones were inserted
		l.countUpsert(half)
	case staging.Name != "" && (!half.isDeletion || keys != nil):
		l.upserts = append(l.upserts, half)
	}
}

// settleUpserts counts as an update each DELETE whose next step on that staging table is its INSERT.
func (l *Log) settleUpserts() {
	slices.SortFunc(l.upserts, func(a, b upsertHalf) int {
		return cmp.Or(cmp.Compare(a.table, b.table), a.start.Compare(b.start), cmp.Compare(a.step(), b.step()))
	})
	for i, deletion := range l.upserts {
		if deletion.isDeletion && isUndone(deletion, l.upserts[i+1:]) {
			l.countUpsert(deletion)
		}
	}
}

func (h upsertHalf) step() int {
	if h.isDeletion {
		return 0
	}
	return 1
}

func isUndone(deletion upsertHalf, later []upsertHalf) bool {
	for _, next := range later {
		if next.table != deletion.table || next.start.Sub(deletion.start) > upsertSpan {
			break
		}
		if next.staging == deletion.staging {
			lacksKey := func(key string) bool { return !slices.Contains(next.keys, key) }
			return !next.isDeletion && (next.keys == nil || !slices.ContainsFunc(deletion.keys, lacksKey))
		}
	}
	return false
}

// countUpsert takes every column but the keys to get a new value.
func (l *Log) countUpsert(deletion upsertHalf) {
	update, table := sqltext.Overwrite{Copies: true, Keys: deletion.keys}, l.graph.Relations[deletion.table].Table
	if table != nil {
		for _, column := range table.Columns {
			if name := strings.ToLower(column.Name); !slices.Contains(deletion.keys, name) {
				update.Sets = append(update.Sets, name)
			}
		}
	}
	o := &l.Tables[deletion.table].Overwrites
	o.Deletes--
	o.addUpdate(update, sqltext.Update, table)
}
