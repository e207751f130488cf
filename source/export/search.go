package export

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

// The functions in this file pass over every byte of an export. They take eight bytes at a time as one
// word, the first lowest, because a branch for each byte would mostly be mispredicted.

// byteFinder finds one byte in words. Its constants are fields, so that a loop keeps them in registers.
type byteFinder struct {
	wanted byte
	// pattern is eight of the wanted byte, and lowBits all but the top bit of each byte.
	pattern, lowBits uint64
	// gather multiplies the top bits of eight bytes into the top byte.
	gather uint64
}

func finderOf(c byte) byteFinder {
	return byteFinder{wanted: c, pattern: 0x0101010101010101 * uint64(c), lowBits: 0x7f7f7f7f7f7f7f7f, gather: 0x0002040810204081}
}

// topBits sets the top bit of each wanted byte in a word, and no other bit.
func (f byteFinder) topBits(word uint64) uint64 {
	difference := word ^ f.pattern
	carries := difference&f.lowBits + f.lowBits
	return ^(carries | difference | f.lowBits)
}

// inEight returns a bit for each of eight bytes that is the wanted one.
func (f byteFinder) inEight(b []byte) uint64 {
	return f.topBits(binary.LittleEndian.Uint64(b)) * f.gather >> 56
}

// findStarts returns 0 and the offset after each wanted byte, in the memory of starts.
func (f byteFinder) findStarts(starts []int32, text []byte) []int32 {
	starts = slices.Grow(starts[:0], len(text)+2)[:len(text)+2]
	starts[0] = 0
	count, at := 1, 0
	for ; at < len(text) && at+64 <= cap(text); at += 64 {
		b := (*[64]byte)(text[at : at+64])
		found := f.inEight(b[0:]) | f.inEight(b[8:])<<8 | f.inEight(b[16:])<<16 | f.inEight(b[24:])<<24 |
			f.inEight(b[32:])<<32 | f.inEight(b[40:])<<40 | f.inEight(b[48:])<<48 | f.inEight(b[56:])<<56
		withinText := uint64(1)<<uint(len(text)-at) - 1
		for found &= withinText; found != 0; found &= found - 1 {
			upToFirst := found ^ (found - 1)
			starts[count] = int32(at + bits.OnesCount64(upToFirst))
			count++
		}
	}
	for ; at < len(text); at++ {
		if text[at] == f.wanted {
			starts[count] = int32(at + 1)
			count++
		}
	}
	return starts[:count]
}

// indexOrEnd returns the offset of the first c from i on, or the length.
func indexOrEnd(data []byte, i int, c byte) int {
	if n := bytes.IndexByte(data[i:], c); n >= 0 {
		return i + n
	}
	return len(data)
}

func isDoubledQuote(data []byte, i int) bool { return i+1 < len(data) && data[i+1] == '"' }

// closingQuote returns the offset of the first quote from i on that is not doubled, or the length.
func closingQuote(data []byte, i int) int {
	for {
		i = indexOrEnd(data, i, '"')
		if !isDoubledQuote(data, i) {
			return i
		}
		i += 2
	}
}

// undouble copies a quoted field from i on, with one quote for two. It returns the offset of the closing quote, or the length.
func undouble(out, data []byte, i int) ([]byte, int) {
	n := len(out)
	out = slices.Grow(out, len(data)-i)
	out = out[:cap(out)]
	for i < len(data) {
		for i+8 < len(data) {
			word := binary.LittleEndian.Uint64(data[i : i+8 : i+8])
			binary.LittleEndian.PutUint64(out[n:n+8:n+8], word)
			if quotes := finderOf('"').topBits(word); quotes != 0 {
				beforeQuote := bits.TrailingZeros64(quotes) / 8
				i, n = i+beforeQuote, n+beforeQuote
				break
			}
			i, n = i+8, n+8
		}
		if data[i] == '"' {
			if !isDoubledQuote(data, i) {
				break
			}
			i++
		}
		out[n] = data[i]
		i, n = i+1, n+1
	}
	return out[:n], i
}
