package lineage

import "container/heap"

// inOrder yields the spans in order of start. Each is valid until the next.
func (t *timeline) inOrder(yield func(*span) bool) {
	m := &merge{timeline: t}
	for _, c := range t.chunks {
		m.rests = append(m.rests, &rest{head: span{start: c.earliestStart}, unopened: c})
	}
	heap.Init(m)
	for m.Len() > 0 {
		top := m.rests[0]
		if top.unopened != nil {
			top.unopened.sort(t.compare)
			top.tail, top.unopened = top.unopened.spans(), nil
		} else if !yield(&top.head) {
			return
		}
		m.advance()
	}
}

// merge is a heap of what is left of each chunk. It needs no copy of the spans, and can stop at any.
type merge struct {
	*timeline
	rests []*rest
}

type rest struct {
	head span
	tail spanReader
	// unopened is the chunk until its first span is needed. The head then has nothing but its start.
	unopened *chunk
}

// advance replaces the least head by the next of its chunk.
func (m *merge) advance() {
	top := m.rests[0]
	if top.tail.read(&top.head) {
		heap.Fix(m, 0)
	} else {
		heap.Pop(m)
	}
}

// Less opens a chunk before it takes any span that starts with it.
func (m *merge) Less(i, j int) bool {
	a, b := m.rests[i], m.rests[j]
	switch {
	case a.head.start != b.head.start:
		return a.head.start < b.head.start
	case a.unopened != nil || b.unopened != nil:
		return b.unopened == nil
	}
	return m.compare(a.head, b.head) < 0
}

func (m *merge) Len() int      { return len(m.rests) }
func (m *merge) Swap(i, j int) { m.rests[i], m.rests[j] = m.rests[j], m.rests[i] }
func (m *merge) Push(x any)    { m.rests = append(m.rests, x.(*rest)) }

func (m *merge) Pop() any {
	m.rests = m.rests[:len(m.rests)-1]
	return nil
}
