package graph

import (
	"cmp"
	"context"
	"encoding/binary"
	"math/bits"
	"slices"
)

// Peers is the views that scan the same tables.
type Peers struct {
	Terminals []Relation
	Views     []Node
}

// Anchor is a class with its second rarest terminal, which rules most classes out without a look at the rest.
type Anchor struct {
	Class   Class
	Second  Relation
	HasMore bool
}

// Signature is a hash of a relation, such that sums of them tell multisets of relations apart.
func (r Relation) Signature() uint64 { return Mix(uint64(r)+MixSeed) | 1 }

// MixSeed keeps a zero from reaching Mix.
const MixSeed = 0xa0761d6478bd642f

// Mix spreads a number's bits over a hash that is the same in every run.
func Mix(n uint64) uint64 {
	hi, lo := bits.Mul64(n, 0xe7037ed1a0b428db)
	return hi ^ lo
}

// Key makes a map key of a list of relations.
func Key(list []Relation) string {
	key := make([]byte, 0, 4*len(list))
	for _, r := range list {
		key = binary.LittleEndian.AppendUint32(key, uint32(r))
	}
	return string(key)
}

func (g *Graph) findTerminals(ctx context.Context) error {
	classes := map[string]Class{}
	for i := range g.Vertices {
		if err := ctx.Err(); err != nil {
			return err
		}
		v := &g.Vertices[i]
		g.inherit(v)
		if !v.IsInlined {
			g.standAlone(v)
		} else if len(v.Terminals) > 0 {
			g.classify(Node(i), classes)
		}
	}
	g.anchorClasses()
	return nil
}

// inherit gives a node what computing it takes of its parents.
func (g *Graph) inherit(v *Vertex) {
	for _, id := range v.Parents {
		parent := &g.Vertices[id]
		v.Terminals = append(v.Terminals, parent.Scans...)
		v.Signature += parent.Signature
		v.IsOpaque = v.IsOpaque || parent.IsOpaque
		if parent.IsInlined {
			v.Work.add(&parent.Work)
		}
	}
	v.Terminals = slices.Clone(distinct(v.Terminals))
}

// standAlone says what reading a node scans when it is stored.
func (g *Graph) standAlone(v *Vertex) {
	v.Scans = []Relation{v.Stored}
	if v.IsSource {
		v.Scans = g.Bases(v.Stored)
	}
	v.IsOpaque = v.IsSource && slices.ContainsFunc(v.Scans, g.isLateBinding)
	v.Signature = 0
	for _, id := range v.Scans {
		v.Signature += id.Signature()
	}
}

func (g *Graph) classify(view Node, classes map[string]Class) {
	v := &g.Vertices[view]
	key := Key(v.Terminals)
	if _, known := classes[key]; !known {
		classes[key] = Class(len(g.Classes))
		g.Classes = append(g.Classes, Peers{Terminals: v.Terminals})
	}
	v.Class = classes[key]
	peers := &g.Classes[v.Class]
	peers.Views = append(peers.Views, view)
	v.Terminals, v.Scans = peers.Terminals, peers.Terminals
}

// anchorClasses files each class under its rarest terminal, so that a statement's scans lead to few classes to try.
func (g *Graph) anchorClasses() {
	uses := make([]int, len(g.Relations))
	for _, peers := range g.Classes {
		for _, t := range peers.Terminals {
			uses[t]++
		}
	}
	g.Anchored = make([][]Anchor, len(g.Relations))
	for i, peers := range g.Classes {
		byUses := slices.SortedStableFunc(slices.Values(peers.Terminals), func(a, b Relation) int { return cmp.Compare(uses[a], uses[b]) })
		anchor := Anchor{Class: Class(i), Second: byUses[min(1, len(byUses)-1)], HasMore: len(byUses) > 2}
		g.Anchored[byUses[0]] = append(g.Anchored[byUses[0]], anchor)
	}
}

// Nameable returns the views of a class that a statement could have named, which leaves out the ephemerals.
func (g *Graph) Nameable(c Class) []Node {
	return slices.DeleteFunc(slices.Clone(g.Classes[c].Views), func(v Node) bool { return g.Vertices[v].Stored == None })
}
