package lineage

import (
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// markRead notes the time on each node that the statement read, or may have, unless the project's own
// lineage explains the read. A model that only such reads need can be retired with its readers.
func (a *attribution) markRead() {
	sender, isOurs := a.sender()
	switch {
	case !isOurs:
		a.markOutsideRead()
	case sender != none:
		a.markUndeclaredReads(sender)
	}
}

// sender returns the node that the statement is part of the run of. A test is ours, but is no node.
func (a *attribution) sender() (node int32, isOurs bool) {
	s := &a.current
	if s.comment.NodeID != "" {
		id := source.NodeID(s.comment.NodeID)
		if node, ok := a.index[id]; ok {
			return node, true
		}
		// A test is not in the manifest once it has been edited. A model that is not there may be another project's.
		return none, strings.HasPrefix(s.comment.NodeID, "test.")
	}
	// Only the first statement of a run has dbt's comment.
	if s.batch != "" || redshiftquirks.ParseWorkingName(s.written.Name).Role != redshiftquirks.Final {
		return none, true
	}
	if s.text.verb == sqltext.CreateTableAs || s.text.verb == sqltext.CreateView {
		target := s.target()
		target.Name = redshiftquirks.ParseWorkingName(target.Name).Base
		if id := a.relationNamed(target); id != none && a.owners[id] != none {
			return a.owners[id], true
		}
	}
	return none, false
}

// markUndeclaredReads finds what a model reads by a name in plain SQL or in a hook, for which the manifest has no edge.
func (a *attribution) markUndeclaredReads(node int32) {
	s, v := &a.current, &a.vertices[node]
	for _, scan := range s.scanned {
		id := scan.relation[0]
		if _, declared := slices.BinarySearch(v.terminals, id); !declared && id != v.relation {
			a.markScanned(id)
		}
	}
	for _, n := range s.named {
		if n.node != none && n.node != node && a.outlines[n.node].isView && !a.declares(node, n.node) {
			a.mark(n.node)
		}
	}
}

// declares reports whether a node has another as a parent, or inlines an ephemeral that has.
func (a *attribution) declares(node, parent int32) bool {
	seen := map[int32]bool{}
	for queue := []int32{node}; len(queue) > 0; queue = queue[1:] {
		for _, p := range a.vertices[queue[0]].parents {
			if p == parent {
				return true
			}
			if a.vertices[p].Is(source.AsEphemeral) && !seen[p] {
				seen[p] = true
				queue = append(queue, p)
			}
		}
	}
	return false
}

func (a *attribution) markOutsideRead() {
	s := &a.current
	for _, n := range s.named {
		a.mark(n.node)
	}
	for _, r := range s.roots {
		a.mark(r.node)
	}
	for _, scan := range s.scanned {
		a.markScanned(scan.relation[0])
	}
	if !s.partial() && !a.namesOpaqueView() {
		return
	}
	// The text does not tell which views were read, so any whose tables were scanned may have been.
	for _, c := range s.classes {
		for _, view := range a.classes[c.class].views {
			a.mark(view)
		}
	}
}

// namesOpaqueView reports whether the text names something whose inputs we do not know, such as a late-binding view outside dbt.
func (a *attribution) namesOpaqueView() bool {
	s := &a.current
	if int(s.text.reads) > len(s.named) {
		return true
	}
	return slices.ContainsFunc(s.named, func(n named) bool {
		isModel := n.node != none && !a.outlines[n.node].isSource
		return !isModel && !s.scannedAll(a.bases(n.relation))
	})
}

func (a *attribution) mark(node int32) {
	if node != none {
		a.reads[node].lastRead = max(a.reads[node].lastRead, a.current.Start.UnixMicro())
	}
}

func (a *attribution) markScanned(relation int32) {
	t := &a.scanned[relation]
	t.lastRead = max(t.lastRead, a.current.span.start)
}
