package export

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/matadvisor/matadvisor/internal/sysview"
)

// Limits, far above real exports, that stop a damaged or hostile file.
const (
	maxRecord    = 16 << 20
	maxExpansion = 1000    // times the compressed size,
	freeOfCharge = 1 << 28 // beyond this many bytes
	maxWindow    = 1 << 27
)

type file struct {
	name     string
	size     int64
	modified int64
}

// list returns a view's files in order of name: those named after it, and those in a folder that is.
func (s *Source) list(ctx context.Context, v *sysview.View) (files []file, err error) {
	if s.fsys == nil {
		return nil, errors.New("no export folder: use export.New")
	}
	err = fs.WalkDir(s.fsys, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		base := strings.ToLower(entry.Name())
		hidden := strings.HasPrefix(base, ".") || strings.HasPrefix(base, "_") || strings.HasPrefix(base, "~")
		if entry.IsDir() && hidden {
			return fs.SkipDir
		}
		if entry.IsDir() || hidden || strings.HasSuffix(base, "manifest") || path.Ext(base) == ".sql" ||
			!isNamedAfter(base, v) && strings.ToLower(path.Base(path.Dir(name))) != v.Name {
			return ctx.Err()
		}
		info, err := fs.Stat(s.fsys, name)
		if err == nil {
			files = append(files, file{name, info.Size(), info.ModTime().UnixNano()})
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("export folder: %w", err)
	}
	return files, nil
}

func isNamedAfter(base string, v *sysview.View) bool {
	rest, ok := strings.CutPrefix(base, v.Name)
	return ok && (rest == "" || rest[0] < 'a' || rest[0] > 'z')
}

// meter counts the bytes that pass, and refuses more than a limit.
type meter struct {
	io.Reader
	n     int64
	limit func() int64
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	if m.n += int64(n); m.limit != nil && m.n > m.limit() {
		return n, fmt.Errorf("expands to more than %d times its size, which no export does", maxExpansion)
	}
	return n, err
}

// opened is a file as UTF-8 text.
type opened struct {
	io.Reader
	stored *meter
	close  func()
}

// open decompresses by content, since UNLOAD's files may have any extension or none.
func (s *Source) open(f file) (*opened, error) {
	raw, err := s.fsys.Open(f.name)
	if err != nil {
		return nil, err
	}
	o := &opened{stored: &meter{Reader: raw}, close: func() { _ = raw.Close() }}
	buffered := bufio.NewReaderSize(o.stored, 1<<16)
	magic, _ := buffered.Peek(4) // a read error comes back with the next read
	var content io.Reader = buffered
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		content, err = gzip.NewReader(buffered)
	case bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")):
		var z *zstd.Decoder
		if z, err = zstd.NewReader(buffered, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow)); err == nil {
			content, o.close = z, func() { z.Close(); _ = raw.Close() }
		}
	case bytes.HasPrefix(magic, []byte("BZh")):
		content = bzip2.NewReader(buffered)
	case bytes.HasPrefix(magic, []byte("PAR1")), bytes.HasPrefix(magic, []byte("PK\x03\x04")):
		err = errors.New("it is Parquet, Excel or zip, which is not read: export as CSV")
	}
	if err != nil {
		o.close()
		return nil, err
	}
	limited := &meter{Reader: content, limit: func() int64 { return freeOfCharge + maxExpansion*o.stored.n }}
	o.Reader = transform.NewReader(limited, unicode.BOMOverride(transform.Nop))
	return o, nil
}
