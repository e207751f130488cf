package main

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// outputs writes files beside their names, and renames them once all are whole. So a failure leaves the old ones.
type outputs struct{ drafts []draft }

type draft struct{ name, target string }

func (o *outputs) create(name string) (io.WriteCloser, error) {
	old, err := os.Stat(name)
	exists := err == nil
	if exists && !old.Mode().IsRegular() {
		return os.OpenFile(name, os.O_WRONLY, 0) // a pipe or a device cannot be replaced
	}
	if exists {
		name, err = filepath.EvalSymlinks(name)
		if err != nil {
			return nil, err
		}
	}
	d := draft{name: filepath.Join(filepath.Dir(name), ".matadvisor-"+rand.Text()), target: name}
	file, err := os.OpenFile(d.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	o.drafts = append(o.drafts, d)
	if exists {
		_ = file.Chmod(old.Mode()) // some file systems have no modes
	}
	return file, nil
}

// finish puts the files in place, unless writing them failed.
func (o *outputs) finish(out string, err error) error {
	for _, d := range o.drafts {
		if err == nil {
			err = os.Rename(d.name, d.target)
		}
		if err != nil {
			_ = os.Remove(d.name) // the first error is the one to report
		}
	}
	if err != nil {
		return fmt.Errorf("--out %s: %w", out, err)
	}
	return nil
}

// emit writes a whole result to --out or standard output, so that a failure leaves no part of one.
func (c *call) emit(write func(io.Writer) error) error {
	c.close()
	if c.out == "" {
		var result pieces
		if err := write(&result); err != nil {
			return err
		}
		return result.copyTo(c.stdout)
	}
	var files outputs
	file, err := files.create(c.out)
	if err == nil {
		buffered := bufio.NewWriterSize(file, 1<<16)
		err = cmp.Or(write(buffered), buffered.Flush(), file.Close())
	}
	return files.finish(c.out, err)
}

func (c *call) print(text string) error {
	return c.emit(func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})
}
