package dbt

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	json "github.com/go-json-experiment/json/v1"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/matadvisor/matadvisor/internal/limit"
)

// maxArtifact is several times the largest manifests that people report.
const maxArtifact = 4 << 30

var errNotObject = errors.New("not a dbt artifact: a JSON object was expected")

// guarded stops reading when the context ends or the file is too large.
type guarded struct {
	io.Reader
	stopped func() error
	n       int64
}

func (g *guarded) Read(p []byte) (int, error) {
	if err := g.stopped(); err != nil {
		return 0, err
	}
	n, err := g.Reader.Read(p)
	g.n += int64(n)
	if g.n > maxArtifact {
		return 0, fmt.Errorf("larger than %d GB", maxArtifact>>30)
	}
	return n, err
}

func (s *Source) open(ctx context.Context, name string, use func(io.Reader) error) error {
	if s.fsys == nil {
		return errors.New("no file system: use dbt.New")
	}
	f, err := s.fsys.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	stored := &limit.Counter{Reader: f}
	var content io.Reader = bufio.NewReaderSize(stored, 1<<16)
	if strings.HasSuffix(name, ".gz") {
		unpacked, err := gzip.NewReader(content)
		if err != nil {
			return err
		}
		content = limit.Expansion(unpacked, stored, limit.Deflate)
	}
	text := transform.NewReader(content, unicode.BOMOverride(transform.Nop))
	return use(&guarded{Reader: limit.Blanks(text), stopped: ctx.Err})
}

func (s *Source) read(ctx context.Context, name string, decode func(*json.Decoder) error) error {
	err := s.open(ctx, name, func(r io.Reader) error { return decode(json.NewDecoder(r)) })
	if err == nil {
		return nil
	}
	if _, syntax := errors.AsType[*json.SyntaxError](err); syntax || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		err = s.open(ctx, name, locate)
	}
	return fmt.Errorf("%s: %w", name, err)
}

// locate reads a broken file again for the line and column of its fault, which a Decoder that has
// handed out tokens no longer knows.
func locate(r io.Reader) error {
	var seen strings.Builder
	err := json.NewDecoder(io.TeeReader(r, &seen)).Decode(&struct{}{})
	text, problem := seen.String()+" ", "the file is empty or cut off"
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		text, problem = text[:syntax.Offset], "not JSON as dbt writes it: "+syntax.Error()
	}
	return fmt.Errorf("line %d, column %d: %s", 1+strings.Count(text[:len(text)-1], "\n"), len(text)-1-strings.LastIndexByte(text[:len(text)-1], '\n'), problem)
}

// members calls fn for each key of the next object, which must consume the value. A null has none.
func members(dec *json.Decoder, fn func(key string) error) error {
	open, err := dec.Token()
	if err != nil || open == nil {
		return err
	}
	if open != json.Delim('{') {
		return errNotObject
	}
	for dec.More() {
		token, err := dec.Token()
		if err != nil {
			return err
		}
		key, _ := token.(string)
		if err := fn(key); err != nil {
			return err
		}
	}
	_, err = dec.Token()
	return err
}

type ignored struct{}

func (*ignored) UnmarshalJSON([]byte) error { return nil }

// skip passes over a value one member at a time, as one section can fill much of a manifest.
func skip(dec *json.Decoder) error {
	open, err := dec.Token()
	if _, nested := open.(json.Delim); err != nil || !nested {
		return err
	}
	for dec.More() {
		if open == json.Delim('{') {
			if _, err := dec.Token(); err != nil {
				return err
			}
		}
		if err := dec.Decode(&ignored{}); err != nil {
			return err
		}
	}
	_, err = dec.Token()
	return err
}

// lenient forgives a value of the wrong type: encoding/json skips it and decodes the rest.
func lenient(err error) error {
	if _, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil
	}
	return err
}

// names is a string or a list of strings.
type names []string

func (n *names) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) == nil && one != "" {
		*n = names{one}
		return nil
	}
	return lenient(json.Unmarshal(data, (*[]string)(n)))
}

// scalar is a string, number or boolean, as text.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(s)) != nil {
		*s = scalar(data)
	}
	return nil
}
