package sysview

// Fields is the values of one record in one text, where a byte that belongs to none follows each.
// Offsets, unlike a slice for each value, can be stored without the garbage collector's notice.
type Fields struct {
	Text []byte
	// Starts holds where each value starts, and then where one more would.
	Starts []int32
}

// Reset empties the record, and reuses its memory.
func (f *Fields) Reset() { f.Text, f.Starts = f.Text[:0], append(f.Starts[:0], 0) }

// Add appends a copy of a value.
func (f *Fields) Add(value []byte) {
	f.Text = append(append(f.Text, value...), 0)
	f.Starts = append(f.Starts, int32(len(f.Text)))
}

// AddRun appends a copy of another's values, from one index up to another.
func (f *Fields) AddRun(other *Fields, from, to int) {
	first, end := other.Starts[from], other.Starts[to]
	shift := int32(len(f.Text)) - first
	f.Text = append(f.Text, other.Text[first:end]...)
	for _, start := range other.Starts[from+1 : to+1] {
		f.Starts = append(f.Starts, start+shift)
	}
}

// Len returns the number of values.
func (f *Fields) Len() int { return len(f.Starts) - 1 }

// At returns value i, or nothing for a negative i.
func (f *Fields) At(i int) []byte {
	if i < 0 {
		return nil
	}
	return f.Text[f.Starts[i] : f.Starts[i+1]-1]
}
