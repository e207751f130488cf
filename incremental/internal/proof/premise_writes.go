package proof

import (
	"fmt"
	"slices"

	"github.com/matadvisor/matadvisor/internal/evidence"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/lineage"
	"github.com/matadvisor/matadvisor/source"
)

// staticDays is the fewest covered days, with slack, in which a weekly load would have been seen.
const staticDays = 6

func (t *stored) isSeenLoaded() bool { return len(t.usage.Writes) > 0 }

func (a *argument) overwrites(t *stored) lineage.Overwrites {
	if !a.prover.alone {
		return t.usage.Overwrites
	}
	updates := a.Upstream.Updates + a.Upstream.Merges
	return lineage.Overwrites{Deletes: a.Upstream.Deletes, Updates: updates, UnreadUpdates: updates}
}

func (p *Prover) showsOneUser() bool {
	return slices.ContainsFunc(p.usage.Windows.Coverage.Warnings, func(w source.Warning) bool { return w.Code == source.OwnQueriesOnly })
}

// noRowLeaves says of each changing table that it keeps its rows.
func (a *argument) noRowLeaves() (premises []Premise) {
	seen := map[*stored]bool{}
	for _, f := range a.rows.feeds {
		if seen[f.table] || f.table.opaque {
			continue
		}
		seen[f.table] = true
		premises = append(premises, a.keepsRows(f.table).premise(f.site, "No row leaves %s.", f.table))
	}
	return premises
}

func (a *argument) keepsRows(t *stored) verdict {
	o := a.overwrites(t)
	isKnownTable := t.Kind == source.BaseTable || t.usage.Scans > 0 || t.isSeenLoaded() || a.prover.alone
	switch {
	case o.Deletes > 0:
		return disproved("upstream_deletes", "%s from %s.", plural.Phrase(o.Deletes, "statement deletes", "statements delete"), t)
	case o.Truncates > 0:
		return refused("upstream_deletes", "%s %s.", plural.Phrase(o.Truncates, "statement truncates", "statements truncate"), t)
	case o.Swaps > 0:
		return refused("upstream_deletes", "%s dropped %s, or put another table in its place.", plural.Count(o.Swaps, "statement"), t)
	case o.CutMerges > 0:
		return refused("writes_unseen", "The text of %s into %s ends before it says whether rows are deleted.", plural.Count(o.CutMerges, "merge"), t)
	case a.Declared[t.Relation].AppendOnly:
		return shown("You declared it append-only, and the log shows no DELETE, TRUNCATE or replacement of the table.")
	case !isKnownTable:
		return refused("source_view", "Neither the catalog nor the log shows that %s is a table.", t)
	case a.prover.showsOneUser():
		return refused("writes_unseen", "The log shows one user alone, so it cannot show who deletes from %s.", t)
	case t.isSeenLoaded():
		return shown("The log has %s to it in %s, and no DELETE, TRUNCATE or replacement of the table.",
			plural.Count(len(t.usage.Writes), "write"), plural.Count(a.Days, "day"))
	case a.Model.Node.Inlined():
		return refused("writes_unseen", "The log holds none of the loads of %s, and a view has no row counts.", t)
	case a.LacksRowCounts:
		return refused("writes_unseen", "The log holds none of the loads of %s.", t)
	}
	return shown("The log shows no DELETE, TRUNCATE or replacement of the table in %s. It does not show the table's loads either, so this rests on the model's row counts.",
		plural.Count(a.Days, "day"))
}

// whyNotStatic returns a sentence on why a table cannot be taken never to change, or "" if it can.
func (p *Prover) whyNotStatic(t *stored) string {
	o := t.usage.Overwrites
	if t.node != nil && t.node.Kind == source.Seed {
		if t.usage.ExternalDML.Total() > 0 {
			return fmt.Sprintf("Other jobs write the seed %s.", t.node.Name)
		}
		return ""
	}
	changeTime := evidence.DefaultNames().HasRole(t.Table, LoaderStamp, LoadTime, UpdateTime)
	switch {
	case t.isSeenLoaded() || o.Deletes+o.Truncates+o.Swaps+o.Updates > 0:
		return fmt.Sprintf("The log shows writes to %s.", t)
	case changeTime != "":
		return fmt.Sprintf("%s has the column %s, so it is meant to change.", t, changeTime)
	case t.node != nil && t.node.LoadedAtField != "":
		return fmt.Sprintf("%s has a loaded_at_field, so it is meant to change.", t)
	case t.Kind != source.BaseTable || len(t.Columns) == 0:
		return fmt.Sprintf("The catalog does not describe %s.", t)
	case !p.showsLoaders || p.showsOneUser():
		return fmt.Sprintf("The log holds no loader's statements, so it cannot show that %s is never written.", t)
	case p.usage.TableDays < staticDays:
		return fmt.Sprintf("It takes a week of the log to show that %s is never written.", t)
	}
	return ""
}

func (a *argument) lookupPremises() (premises []Premise) {
	for _, t := range a.rows.lookups {
		evidence := fmt.Sprintf("The log shows the loads of other sources, and none of this one in %s.", plural.Count(a.Days, "day"))
		if t.node != nil && t.node.Kind == source.Seed {
			evidence = "It is a seed, which changes only with the project's code."
		}
		premises = append(premises, Premise{
			Statement: fmt.Sprintf("%s is not written. Refresh fully if it ever is.", t),
			Evidence:  evidence,
		})
	}
	return premises
}
