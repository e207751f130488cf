// Package packed holds numbers in memory in as few bytes as they need. It imports no other package of this module.
//
// Numbers go in groups of six: their lengths in bytes, at four bits each, and then those bytes. A zero takes
// no byte, and a negative number eight. Unlike a varint's, no branch depends on a number's size.
package packed

import (
	"encoding/binary"
	"math/bits"
	"slices"
)

// room is the memory from the start of a group that Append and Read touch. It is longer than a group can be.
type room [64 + 8]byte

// lengthsSize is how many bytes the six lengths take.
const lengthsSize = 3

// Append adds a group to data.
func Append(data []byte, a, b, c, d, e, f int64) []byte {
	start := len(data)
	data = slices.Grow(data, len(room{}))
	group := (*room)(data[start : start+len(room{})])
	at, lengths := uint(lengthsSize), uint(0)
	put := func(n int64, shift uint) {
		binary.LittleEndian.PutUint64(group[at%64:], uint64(n))
		length := uint(bits.Len64(uint64(n))+7) / 8
		at, lengths = at+length, lengths|length<<shift
	}
	put(a, 0)
	put(b, 4)
	put(c, 8)
	put(d, 12)
	put(e, 16)
	put(f, 20)
	group[0], group[1], group[2] = byte(lengths), byte(lengths>>8), byte(lengths>>16)
	return data[:start+int(at)]
}

// Clone copies data, with the room after it that Read needs.
func Clone(data []byte) []byte {
	return append(make([]byte, 0, len(data)+len(room{})), data...)
}

var lowBytes = [16]uint64{0, 1<<8 - 1, 1<<16 - 1, 1<<24 - 1, 1<<32 - 1, 1<<40 - 1, 1<<48 - 1, 1<<56 - 1, 1<<64 - 1}

// Read returns the group that data starts with, and its size. The memory must come from Append or Clone.
func Read(data []byte) (a, b, c, d, e, f int64, size int) {
	group := (*room)(data[:len(room{})])
	at, lengths := uint32(lengthsSize), binary.LittleEndian.Uint32(group[:])
	next := func() int64 {
		n := binary.LittleEndian.Uint64(group[at%64:]) & lowBytes[lengths&15]
		at, lengths = at+lengths&15, lengths>>4
		return int64(n)
	}
	a, b, c, d, e, f = next(), next(), next(), next(), next(), next()
	return a, b, c, d, e, f, int(at)
}
