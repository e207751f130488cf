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
	// keys is nil for an INSERT.
	keys []string
}

// noteUpsertHalf looks only at the tables that dbt does not build, as dbt's own runs are judged by their SQL.
func (l *Log) noteUpsertHalf(w *write, table graph.Relation) {
	if w.TextCut || l.graph.IsModel(l.graph.OwnerOf(table)) {
		return
	}
	var staging sqltext.Name
	var keys []string
	if w.verb == sqltext.Insert {
		staging = sqltext.InsertedTable(w.Text)
	} else {
		staging, keys = sqltext.DeletedKeys(w.Text)
	}
	for i := range keys {
		keys[i] = strings.Clone(keys[i])
	}
	if staging.Name != "" && (w.verb == sqltext.Insert || keys != nil) {
		l.upserts = append(l.upserts, upsertHalf{table, unique.Make(staging), w.Start, keys})
	}
}

// settleUpserts counts as an update each DELETE whose next step on that staging table is its INSERT.
func (l *Log) settleUpserts() {
	slices.SortFunc(l.upserts, func(a, b upsertHalf) int {
		return cmp.Or(cmp.Compare(a.table, b.table), a.start.Compare(b.start), cmp.Compare(len(b.keys), len(a.keys)))
	})
	for i, deletion := range l.upserts {
		if deletion.keys != nil && isUndone(deletion, l.upserts[i+1:]) {
			l.countUpsert(deletion)
		}
	}
}

func isUndone(deletion upsertHalf, later []upsertHalf) bool {
	for _, next := range later {
		if next.table != deletion.table || next.start.Sub(deletion.start) > upsertSpan {
			break
		}
		if next.staging == deletion.staging {
			return next.keys == nil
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
