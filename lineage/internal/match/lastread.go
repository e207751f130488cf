package match

import (
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/sqltext"
	"github.com/matadvisor/matadvisor/lineage/internal/graph"
	"github.com/matadvisor/matadvisor/redshiftquirks"
	"github.com/matadvisor/matadvisor/source"
)

// markRead notes the time on each node that a statement read, or may have, unless the project's own
// lineage explains the read. A model that only such reads need can be retired with its readers.
func (r *Reads) markRead(s *Statement) {
	sender, isOurs := r.sender(s)
	switch {
	case !isOurs:
		r.markOutsideRead(s)
	case sender != graph.None:
		r.markUndeclaredReads(s, sender)
	}
}

// sender returns the node that a statement is part of the run of. A test is ours, but is no node.
func (r *Reads) sender(s *Statement) (node graph.Node, isOurs bool) {
	if id := s.Comment.NodeID; id != "" {
		node = r.graph.Find(source.NodeID(id))
		// A test is not in the manifest once it has been edited. A model that is not there may be another project's.
		return node, node != graph.None || strings.HasPrefix(id, "test.")
	}
	// Only the first statement of a run has dbt's comment.
	if s.Batch != "" || s.writesWorkingTable() {
		return graph.None, true
	}
	if s.Says.Verb != sqltext.CreateTableAs && s.Says.Verb != sqltext.CreateView {
		return graph.None, false
	}
	target := s.Target()
	target.Name = redshiftquirks.ParseWorkingName(target.Name).Base
	node = r.graph.OwnerOf(r.graph.Named(target))
	return node, node != graph.None
}

// markUndeclaredReads finds what a model reads by a name in plain SQL or in a hook, for which the manifest has no edge.
func (r *Reads) markUndeclaredReads(s *Statement, node graph.Node) {
	v := &r.graph.Vertices[node]
	for _, scan := range s.Scans {
		_, isDeclared := slices.BinarySearch(v.Terminals, scan.Relation)
		if !isDeclared && scan.Relation != v.Stored {
			r.markScanned(s, scan.Relation)
		}
	}
	for _, n := range s.Named {
		isOtherView := n.Node != graph.None && n.Node != node && r.graph.Vertices[n.Node].IsInlined
		if isOtherView && !r.declares(node, n.Node) {
			r.mark(s, n.Node)
		}
	}
}

// declares reports whether a node has another as a parent, or inlines an ephemeral that has.
func (r *Reads) declares(node, parent graph.Node) bool {
	seen := map[graph.Node]bool{}
	for queue := []graph.Node{node}; len(queue) > 0; queue = queue[1:] {
		parents := r.graph.Vertices[queue[0]].Parents
		if slices.Contains(parents, parent) {
			return true
		}
		for _, p := range parents {
			if r.graph.Vertices[p].Is(source.AsEphemeral) && !seen[p] {
				seen[p] = true
				queue = append(queue, p)
			}
		}
	}
	return false
}

func (r *Reads) markOutsideRead(s *Statement) {
	for _, n := range s.Named {
		r.mark(s, n.Node)
	}
	for _, root := range s.Roots {
		r.mark(s, root.Node)
	}
	for _, scan := range s.Scans {
		r.markScanned(s, scan.Relation)
	}
	if !s.IsPartial() && !r.namesOpaqueView(s) {
		return
	}
	// The text does not tell which views were read, so any whose tables were scanned may have been.
	for _, class := range s.classes {
		for _, view := range r.graph.Classes[class].Views {
			r.mark(s, view)
		}
	}
}

// namesOpaqueView reports whether a text names something whose inputs we do not know, such as a late-binding view outside dbt.
func (r *Reads) namesOpaqueView(s *Statement) bool {
	if s.NamesStrangers() {
		return true
	}
	return slices.ContainsFunc(s.Named, func(n Named) bool {
		return !n.isModel && s.ScanOf(n.Relation) == nil && !s.scannedAll(r.graph.Bases(n.Relation))
	})
}

func (r *Reads) mark(s *Statement, node graph.Node) {
	if node != graph.None {
		r.Nodes[node].LastRead = max(r.Nodes[node].LastRead, s.Start.UnixMicro())
	}
}

func (r *Reads) markScanned(s *Statement, table graph.Relation) {
	r.Tables[table].lastRead = max(r.Tables[table].lastRead, s.Start.UnixMicro())
}
