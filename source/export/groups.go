package export

import (
	"encoding/binary"
	"math/bits"
)

// group is the memory in which six numbers are packed: their lengths in bytes, at four bits each, and
// then those bytes. No branch depends on a number's size. It is longer than they can be.
type group [64 + 8]byte

// write returns the group's length.
func (g *group) write(a, b, c, d, e, f int64) int {
	at, lengths := uint(3), uint(0)
	put := func(n int64, shift uint) {
		binary.LittleEndian.PutUint64(g[at%64:], uint64(n))
		length := uint(bits.Len64(uint64(n))+7) / 8
		at, lengths = at+length, lengths|length<<shift
	}
	put(a, 0)
	put(b, 4)
	put(c, 8)
	put(d, 12)
	put(e, 16)
	put(f, 20)
	g[0], g[1], g[2] = byte(lengths), byte(lengths>>8), byte(lengths>>16)
	return int(at)
}

var lowBytes = [16]uint64{0, 1<<8 - 1, 1<<16 - 1, 1<<24 - 1, 1<<32 - 1, 1<<40 - 1, 1<<48 - 1, 1<<56 - 1, 1<<64 - 1}

func (g *group) read() (a, b, c, d, e, f int64, length int) {
	at, lengths := uint32(3), binary.LittleEndian.Uint32(g[:])
	next := func() int64 {
		n := binary.LittleEndian.Uint64(g[at%64:]) & lowBytes[lengths&15]
		at, lengths = at+lengths&15, lengths>>4
		return int64(n)
	}
	a, b, c, d, e, f = next(), next(), next(), next(), next(), next()
	return a, b, c, d, e, f, int(at)
}
