package export

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/matadvisor/matadvisor/internal/plural"
)

// unloadManifest is the list of parts that UNLOAD's MANIFEST option writes.
type unloadManifest struct {
	Entries []struct {
		URL  string
		Meta struct {
			Bytes *int64 `json:"content_length"`
		}
	}
}

// checkParts returns an error if a part that a manifest lists is absent, or shorter than it was written.
func (s *Source) checkParts(l *listing, manifestFile file) error {
	in, err := s.openText(manifestFile)
	if err != nil {
		return err
	}
	defer in.close()
	isNamedAfterView := viewOf(manifestFile.name) != nil
	var manifest unloadManifest
	if err := json.NewDecoder(in).Decode(&manifest); err != nil && isNamedAfterView {
		return fmt.Errorf("not a manifest as UNLOAD writes it: %w", err)
	}
	parts := l.partsBeside(manifestFile)
	for _, entry := range manifest.Entries {
		isOurs := isNamedAfterView || viewOf(entry.URL) != nil
		written := entry.Meta.Bytes
		if !isOurs || written != nil && *written == 0 {
			continue
		}
		part, found := parts[partKey(entry.URL)]
		if !found {
			return fmt.Errorf("it lists %s, which is not in the export: copy every part, or remove the manifest if you joined or renamed them", entry.URL)
		}
		isAsWritten := path.Base(part.name) == path.Base(entry.URL)
		if written != nil && isAsWritten && part.size < *written {
			return fmt.Errorf("it gives %s %s, and the file has %d: copy it again", part.name, plural.Count(*written, "byte"), part.size)
		}
	}
	return nil
}

// partsBeside returns the files of a manifest's view that lie in or below its folder, since every UNLOAD numbers its parts alike.
func (l *listing) partsBeside(manifest file) map[string]file {
	folder, _ := path.Split(manifest.name)
	own := viewOf(manifest.name)
	parts := map[string]file{}
	for view, files := range l.files {
		for _, f := range files {
			if strings.HasPrefix(f.name, folder) && (own == nil || view == own) {
				parts[partKey(f.name)] = f
			}
		}
	}
	return parts
}

var addedExtensions = regexp.MustCompile(`(\.(gz|bz2|zst|csv|txt|json))+$`)

// partKey names a part in a way that outlasts copying and unpacking it.
func partKey(name string) string {
	return fmt.Sprintf("%s %s", partitionsOf(name), addedExtensions.ReplaceAllString(path.Base(name), ""))
}
