package match

import (
	"iter"
	"slices"
	"sort"
	"time"

	"github.com/matadvisor/matadvisor/redshiftquirks"
)

// Cursors joins each FETCH or EXECUTE, which has the steps, to the DECLARE or PREPARE that has the text.
// A log may come in any order, so the former are held until it ends. The zero value is ready.
type Cursors struct {
	definitions map[handle][]definition
	held        []Logged
}

// handle is a name within a session.
type handle struct {
	session int64
	name    string
}

type definition struct {
	start   time.Time
	says    *Reading
	comment redshiftquirks.Comment
	textCut bool
}

// Hold looks at a statement whose text has been read, and reports whether it kept it for Joined.
func (c *Cursors) Hold(s *Logged) bool {
	if s.Says.defines {
		if c.definitions == nil {
			c.definitions = map[handle][]definition{}
		}
		key := handle{s.Session, s.Says.handle}
		c.definitions[key] = append(c.definitions[key], definition{s.Start, s.Says, s.Comment, s.TextCut})
	}
	if !s.Says.runs || len(s.Segments) == 0 {
		return false
	}
	c.held = append(c.held, *s)
	return true
}

// Joined yields the held statements. Each says what the latest definition before it says, if there is one.
func (c *Cursors) Joined() iter.Seq[*Logged] {
	return func(yield func(*Logged) bool) {
		for _, all := range c.definitions {
			slices.SortFunc(all, func(a, b definition) int { return a.start.Compare(b.start) })
		}
		for i := range c.held {
			s := &c.held[i]
			if d := c.definitionOf(s); d != nil {
				s.Says, s.Comment, s.TextCut = d.says, d.comment, d.textCut
			}
			if !yield(s) {
				return
			}
		}
	}
}

func (c *Cursors) definitionOf(s *Logged) *definition {
	all := c.definitions[handle{s.Session, s.Says.handle}]
	later := sort.Search(len(all), func(i int) bool { return all[i].start.After(s.Start) })
	if later == 0 {
		return nil
	}
	return &all[later-1]
}
