package export

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"compress/bzip2"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/matadvisor/matadvisor/internal/limit"
)

// Limits, far above real exports, that stop a damaged or hostile file.
const (
	maxRecord = 16 << 20
	maxWindow = 1 << 27
	// maxHeld bounds a file that has to be in memory whole.
	maxHeld = 1 << 30
)

// stream is a file's content from its start.
type stream struct {
	io.Reader
	// stored counts the bytes of the file that have been read.
	stored *limit.Counter
	close  func()
}

// randomAccess is a file that can be read at any place.
type randomAccess struct {
	io.ReaderAt
	close func()
}

// openRaw opens a file as it is stored, or as its zip unpacks it.
func (s *Source) openRaw(f file) (raw io.Reader, closeIt func(), err error) {
	if f.archive == "" {
		opened, err := s.fsys.Open(f.name)
		return opened, func() { _ = opened.Close() }, err
	}
	archive, err := s.openAt(file{name: f.archive})
	if err != nil {
		return nil, nil, err
	}
	z, err := zip.NewReader(archive, f.archiveSize)
	if err == nil && f.entry >= len(z.File) {
		err = errors.New("the zip changed while it was read")
	}
	if err == nil {
		raw, err = z.File[f.entry].Open()
	}
	if err != nil {
		archive.close()
		return nil, nil, err
	}
	return raw, archive.close, nil
}

func (s *Source) openAt(f file) (*randomAccess, error) {
	raw, closeIt, err := s.openRaw(f)
	if err != nil {
		return nil, err
	}
	if at, ok := raw.(io.ReaderAt); ok {
		return &randomAccess{at, closeIt}, nil
	}
	defer closeIt()
	data, err := readWhole(raw, "unpack the zip first")
	return &randomAccess{bytes.NewReader(data), func() {}}, err
}

func readWhole(r io.Reader, cure string) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxHeld+1))
	if len(data) > maxHeld {
		return nil, errors.New("it is over 1 GB, and would have to be held in memory: " + cure)
	}
	return data, err
}

// errParquet says that a file is not text, and has to be opened for random access.
var errParquet = errors.New("it is Parquet")

// openText gives a file as UTF-8. It decompresses by content, since UNLOAD's files may have any extension or none.
func (s *Source) openText(f file) (*stream, error) {
	raw, closeIt, err := s.openRaw(f)
	if err != nil {
		return nil, err
	}
	in := &stream{stored: &limit.Counter{Reader: raw}, close: closeIt}
	// Inside a zip, what counts is the room that a file takes there.
	paidFor := in.stored
	if f.archive != "" {
		paidFor = &limit.Counter{Bytes: cmp.Or(f.packed, 1)}
	}
	content, err := in.unpack(paidFor)
	if err != nil {
		in.close()
		return nil, err
	}
	in.Reader = limit.Blanks(transform.NewReader(content, unicode.BOMOverride(transform.Nop)))
	return in, nil
}

func (in *stream) unpack(paidFor *limit.Counter) (io.Reader, error) {
	buffered := bufio.NewReaderSize(in.stored, 1<<16)
	magic, _ := buffered.Peek(4) // a read error comes back with the next read
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		z, err := gzip.NewReader(buffered)
		return limit.Expansion(z, paidFor, limit.Deflate), err
	case bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")):
		z, err := zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
		closeFile := in.close
		in.close = func() {
			z.Close()
			closeFile()
		}
		return limit.Expansion(z, paidFor, limit.Dense), nil
	case bytes.HasPrefix(magic, []byte("BZh")):
		return limit.Expansion(bzip2.NewReader(buffered), paidFor, limit.Dense), nil
	case bytes.HasPrefix(magic, []byte("PAR1")):
		return nil, errParquet
	case bytes.HasPrefix(magic, []byte("PK\x03\x04")):
		return nil, errors.New("it is an Excel workbook, or a zip that is inside another or not named .zip: export as CSV, or unpack it")
	}
	return buffered, nil
}
