package main

import "io"

const pieceSize = 32 << 10

// pieces holds what is written to it. Unlike one growing buffer, it never copies what it has,
// which for a large report costs more time than writing the report does.
type pieces [][]byte

func (p *pieces) Write(data []byte) (int, error) {
	if len(*p) == 0 || len((*p)[len(*p)-1])+len(data) > pieceSize {
		*p = append(*p, make([]byte, 0, pieceSize))
	}
	last := &(*p)[len(*p)-1]
	*last = append(*last, data...)
	return len(data), nil
}

func (p *pieces) copyTo(w io.Writer) error {
	for _, piece := range *p {
		if _, err := w.Write(piece); err != nil {
			return err
		}
	}
	return nil
}
