// Package varint holds lists of numbers in memory in as few bytes as they need. It imports no other package of this module.
package varint

import "encoding/binary"

// Append adds numbers to data. A negative one takes ten bytes.
func Append(data []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		data = binary.AppendUvarint(data, uint64(n))
	}
	return data
}

// Reader is what is left of such data.
type Reader []byte

// Next reads one number.
func (r *Reader) Next() int64 {
	n, length := binary.Uvarint(*r)
	*r = (*r)[length:]
	return int64(n)
}
