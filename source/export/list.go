package export

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/limit"
	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/internal/sysview"
	"github.com/matadvisor/matadvisor/source"
)

// file is one in the folder, or in a zip there.
type file struct {
	// name is its path, which goes on through a zip as through a folder.
	name           string
	size, modified int64
	// archive is the path of the zip that holds it, entry its place there, and packed its size there.
	archive             string
	entry               int
	archiveSize, packed int64
}

// listing is an export's files.
type listing struct {
	// files holds each view's, in order of name.
	files map[*sysview.View][]file
	// manifests holds those that UNLOAD wrote, and strangers the data files that belong to no view.
	manifests []file
	strangers []string
}

// maxDepth is far deeper than PARTITION BY goes. It ends a loop of links that cannot be seen as one.
const maxDepth = 40

func (s *Source) list(ctx context.Context) (*listing, error) {
	if s.fsys == nil {
		return nil, errors.New("no export folder: use export.New")
	}
	l := &listing{files: map[*sysview.View][]file{}}
	if err := s.walk(ctx, l, s.root, nil); err != nil {
		return nil, fmt.Errorf("export folder: %w", err)
	}
	for _, files := range l.files {
		slices.SortStableFunc(files, func(a, b file) int { return strings.Compare(a.name, b.name) })
	}
	for _, manifest := range l.manifests {
		if err := s.checkParts(l, manifest); err != nil {
			return nil, fmt.Errorf("%s: %w", manifest.name, err)
		}
	}
	return l, ctx.Err()
}

// walk lists a file, or all below a folder. Unlike fs.WalkDir, it follows links.
func (s *Source) walk(ctx context.Context, l *listing, name string, ancestors []fs.FileInfo) error {
	info, err := fs.Stat(s.fsys, name)
	isUnrelatedLink := errors.Is(err, fs.ErrNotExist) && len(ancestors) > 0 && viewOf(name) == nil && !isZip(name)
	switch {
	case isUnrelatedLink:
		l.strangers = append(l.strangers, name)
		return nil
	case err != nil:
		return err
	case !info.IsDir() && isZip(name):
		return s.addZip(l, file{name: name, size: info.Size(), modified: info.ModTime().UnixNano()})
	case !info.IsDir():
		l.add(file{name: name, size: info.Size(), modified: info.ModTime().UnixNano()})
		return nil
	case slices.ContainsFunc(ancestors, func(above fs.FileInfo) bool { return os.SameFile(above, info) }):
		return nil
	case len(ancestors) == maxDepth:
		return fmt.Errorf("%s is %d folders deep, so a link seems to lead in a circle", name, maxDepth)
	}
	entries, err := fs.ReadDir(s.fsys, name)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if isHidden(entry.Name(), entry.IsDir()) {
			continue
		}
		if err := s.walk(ctx, l, path.Join(name, entry.Name()), append(ancestors, info)); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (s *Source) addZip(l *listing, archive file) error {
	content, err := s.openAt(archive)
	if err != nil {
		return err
	}
	defer content.close()
	z, err := zip.NewReader(content, archive.size)
	if err != nil {
		return fmt.Errorf("%s: %w: the file is cut off or damaged", archive.name, err)
	}
	var unpacked int64
	for i, entry := range z.File {
		size := int64(min(entry.UncompressedSize64, 1<<50))
		unpacked += size
		if err := limit.Check(unpacked, archive.size, limit.Deflate); err != nil {
			return fmt.Errorf("%s: %w", archive.name, err)
		}
		name := path.Clean("/" + strings.ReplaceAll(entry.Name, `\`, "/"))
		if entry.FileInfo().IsDir() || hasHiddenPart(name) {
			continue
		}
		if isEncrypted := entry.Flags&1 != 0; isEncrypted {
			return fmt.Errorf("%s has a password: unpack it first", archive.name)
		}
		l.add(file{name: archive.name + name, size: size, modified: archive.modified, archive: archive.name, archiveSize: archive.size, entry: i, packed: int64(entry.CompressedSize64)})
	}
	return nil
}

func (l *listing) add(f file) {
	view := viewOf(f.name)
	switch {
	case isManifest(f.name):
		l.manifests = append(l.manifests, f)
	case isNotData(f.name):
	case view != nil:
		l.files[view] = append(l.files[view], f)
	case mayBeAnExport(f.name):
		l.strangers = append(l.strangers, f.name)
	}
}

func (l *listing) warnings() []source.Warning {
	if len(l.strangers) == 0 {
		return nil
	}
	return []source.Warning{source.Warnf(source.UnreadFiles,
		"%s not read, such as %s. Put the name of a file's view in its own name, or in its folder's.",
		plural.Phrase(len(l.strangers), "file of the export was", "files of the export were"), l.strangers[0])}
}
