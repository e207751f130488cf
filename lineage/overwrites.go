package lineage

import (
	"strings"

	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// Overwrites counts the statements that changed or removed rows which a table already had. One that
// gives no schema, and has no steps to tell it, counts for every table of that name.
type Overwrites struct {
	// Deletes counts DELETE and MERGE … DELETE. Swaps counts the times that a source was dropped,
	// renamed or created anew.
	Deletes, Truncates, Swaps int64
	// CutMerges counts the MERGEs whose text ends before it says whether they delete.
	CutMerges int64
	// Updates counts UPDATE and MERGE, and UnreadUpdates those among them whose text does not name the columns.
	Updates, UnreadUpdates int64
	// Sets says of each column how many of the other updates gave it a value.
	Sets map[string]int64
}

// noteOverwrite counts what a write does to the rows that its table already has.
func (a *attribution) noteOverwrite(verb sqltext.Verb, target source.Relation, id int32) {
	s := &a.current
	if !s.inTables {
		return
	}
	ids := []int32{id}
	if id == none && target.Schema != "" {
		return
	} else if id == none {
		ids = a.namesakes(target)
	}
	for _, id := range ids {
		o := &a.perRelation[id].Overwrites
		switch verb {
		case sqltext.Delete:
			o.Deletes++
		case sqltext.Truncate:
			o.Truncates++
		case sqltext.Update, sqltext.Merge:
			o.addUpdate(sqltext.ReadOverwrite(s.Text, s.TextCut), verb)
		case sqltext.CreateTableAs:
			a.noteSwap(id)
		default:
			if target.Schema == "" {
				a.noteWrite(id)
			}
		}
	}
}

func (o *Overwrites) addUpdate(update sqltext.Overwrite, verb sqltext.Verb) {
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
	for _, column := range update.Sets {
		if o.Sets == nil {
			o.Sets = map[string]int64{}
		}
		o.Sets[strings.Clone(column)]++
	}
}

// namesakes returns the tables that a written name can stand for. The search path is not logged.
func (a *attribution) namesakes(name source.Relation) (ids []int32) {
	s := &a.current
	wroteTemporaryTable := s.text.temporary || s.written.Name != "" && s.written.Schema == ""
	if wroteTemporaryTable {
		return nil
	}
	for _, id := range a.byName[name.Name] {
		known := a.relations[id].name
		inDatabase := name.Database == "" || name.Database == known.Database
		if inDatabase && (name.Schema == "" || name.Schema == known.Schema) {
			ids = append(ids, id)
		}
	}
	return ids
}

// noteDefinition counts a statement that drops, renames or appends to a table, and has no steps.
func (a *attribution) noteDefinition(verb sqltext.Verb) {
	s := &a.current
	if !s.inTables {
		return
	}
	target := s.target()
	switch verb {
	case sqltext.ReplaceSchema:
		for id, r := range a.relations {
			if r.name.Schema == target.Name && r.name.Database == target.Database {
				a.noteSwap(int32(id))
			}
		}
	case sqltext.Append:
		for _, id := range a.namesakes(target) {
			a.noteWrite(id)
		}
	default:
		renamed := source.Relation{Database: target.Database, Schema: target.Schema, Name: s.text.newName}
		for _, name := range []source.Relation{target, renamed} {
			if redshiftquirks.ParseWorkingName(name.Name).Role == redshiftquirks.Final {
				for _, id := range a.namesakes(name) {
					a.noteSwap(id)
				}
			}
		}
	}
}

// noteSwap passes over a table that dbt builds, as that is how dbt builds it.
func (a *attribution) noteSwap(id int32) {
	if node := a.owners[id]; node == none || a.outlines[node].isSource {
		a.perRelation[id].Overwrites.Swaps++
	}
}

func (a *attribution) noteWrite(id int32) {
	s, r := &a.current, &a.perRelation[id]
	r.Writes = append(r.Writes, s.Start.Add(s.Elapsed))
}

// compareSQL counts whether the statement that built a node holds the manifest's SQL for it.
func (a *attribution) compareSQL(node int32) {
	s, t := &a.current, &a.perNode[node]
	compiled := strings.Trim(a.nodes[node].SQL, "; \t\r\n")
	switch {
	case compiled == "" || !s.inTables:
	case strings.Contains(s.Text, compiled):
		t.SameSQL++
	case !s.partial():
		t.OtherSQL++
	}
}
