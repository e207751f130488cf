package export

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
)

// The functions in this file pass over every byte of an export. They take eight bytes at a time as one
// word, the first lowest, because a branch for each byte would mostly be mispredicted.

// repeated returns a word of eight equal bytes.
func repeated(c byte) uint64 { return 0x0101010101010101 * uint64(c) }

// topBitsOfEqual sets the top bit of each byte that is the same in two words, and no other bit.
func topBitsOfEqual(word, pattern uint64) uint64 {
	const lowBits = 0x7f7f7f7f7f7f7f7f
	difference := word ^ pattern
	carries := difference&lowBits + lowBits
	return ^(carries | difference | lowBits)
}

// equalBytes returns a bit for each of eight bytes that equals the pattern's.
func equalBytes(b []byte, pattern uint64) uint64 {
	const gatherInTopByte = 0x0102040810204080
	return (topBitsOfEqual(binary.LittleEndian.Uint64(b), pattern) >> 7) * gatherInTopByte >> 56
}

// findStarts returns 0 and the offset after each separator, in the memory of starts.
func findStarts(starts []int32, text []byte, separator byte) []int32 {
	starts = slices.Grow(starts[:0], len(text)+2)[:len(text)+2]
	starts[0] = 0
	count, at, pattern := 1, 0, repeated(separator)
	for ; at < len(text) && at+64 <= cap(text); at += 64 {
		b := (*[64]byte)(text[at : at+64])
		found := equalBytes(b[0:], pattern) | equalBytes(b[8:], pattern)<<8 |
			equalBytes(b[16:], pattern)<<16 | equalBytes(b[24:], pattern)<<24 |
			equalBytes(b[32:], pattern)<<32 | equalBytes(b[40:], pattern)<<40 |
			equalBytes(b[48:], pattern)<<48 | equalBytes(b[56:], pattern)<<56
		withinText := uint64(1)<<uint(len(text)-at) - 1
		for found &= withinText; found != 0; found &= found - 1 {
			starts[count] = int32(at + 1 + bits.TrailingZeros64(found))
			count++
		}
	}
	for ; at < len(text); at++ {
		if text[at] == separator {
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
			if quotes := topBitsOfEqual(word, repeated('"')); quotes != 0 {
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
