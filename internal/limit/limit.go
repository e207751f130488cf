// Package limit stops reading a file that is far larger, or emptier, than any real one. It imports no
// other package of this module.
package limit

import (
	"bytes"
	"fmt"
	"io"
)

// How many times its stored size a real file can be, with a wide margin.
const (
	Deflate = 300
	// Dense is for the formats that find repeats far apart, such as zstd and bzip2.
	Dense = 1000
)

const (
	// freeOfCharge is what any file may expand to.
	freeOfCharge = 32 << 20
	maxBlankRun  = 8 << 20
)

// Counter counts the bytes that pass.
type Counter struct {
	io.Reader
	Bytes int64
}

func (c *Counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.Bytes += int64(n)
	return n, err
}

// Check returns an error if content of this size is too much for the bytes that store it.
func Check(content, stored, ratio int64) error {
	if content > freeOfCharge+ratio*stored {
		return fmt.Errorf("it expands to more than %d times its size, which no real file does (if this one is real, unpack it first)", ratio)
	}
	return nil
}

// Expansion fails once content is more than ratio times what has been read of its stored form.
func Expansion(content io.Reader, stored *Counter, ratio int64) io.Reader {
	return &expansion{content: Counter{Reader: content}, stored: stored, ratio: ratio}
}

type expansion struct {
	content Counter
	stored  *Counter
	ratio   int64
}

func (e *expansion) Read(p []byte) (int, error) {
	if err := Check(e.content.Bytes, e.stored.Bytes, e.ratio); err != nil {
		return 0, err
	}
	return e.content.Read(p)
}

// Blanks fails in a very long run of white space.
func Blanks(r io.Reader) io.Reader { return &blanks{Reader: r} }

type blanks struct {
	io.Reader
	run int
}

func (b *blanks) Read(p []byte) (int, error) {
	if b.run > maxBlankRun {
		return 0, fmt.Errorf("it holds more than %d MB of nothing but blanks and line ends", maxBlankRun>>20)
	}
	n, err := b.Reader.Read(p[:min(len(p), maxBlankRun)])
	if len(bytes.TrimSpace(p[:n])) > 0 {
		b.run = 0
	} else {
		b.run += n
	}
	return n, err
}
