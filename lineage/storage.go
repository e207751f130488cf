package lineage

import "strings"

const chunkSize = 4096

// chunks is a list that grows without copying, so that its elements keep their addresses.
type chunks[T any] [][]T

func (c *chunks[T]) add(value T) *T {
	if n := len(*c); n == 0 || len((*c)[n-1]) == cap((*c)[n-1]) {
		*c = append(*c, make([]T, 0, chunkSize))
	}
	last := &(*c)[len(*c)-1]
	*last = append(*last, value)
	return &(*last)[len(*last)-1]
}

// slab hands out small lists that lie side by side. The loop over the log mostly waits for memory,
// and lists that were allocated one by one would be strewn among its garbage.
type slab[T any] []T

func (s *slab[T]) make(n int) []T {
	if len(*s) < n {
		*s = make([]T, max(n, 1024))
	}
	list := (*s)[:n:n]
	*s = (*s)[n:]
	return list
}

func (s *slab[T]) clone(list []T) []T {
	if len(list) == 0 {
		return nil
	}
	return append(s.make(len(list))[:0], list...)
}

// words is a slab for strings, which holds each once.
type words struct {
	text  strings.Builder
	known map[string]string
}

func (w *words) intern(s string) string {
	if _, ok := w.known[s]; !ok {
		if w.text.Cap()-w.text.Len() < len(s) {
			w.text.Reset()
			w.text.Grow(max(len(s), 1<<15))
		}
		w.text.WriteString(s)
		s = w.text.String()[w.text.Len()-len(s):]
		w.known[s] = s
	}
	return w.known[s]
}
