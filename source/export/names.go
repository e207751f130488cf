package export

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/sysview"
)

var (
	views = append([]*sysview.View{sysview.KeyCounts}, sysview.SystemViews...)
	// viewName finds a view's name among other words.
	viewName = func() *regexp.Regexp {
		var names []string
		for _, v := range views {
			names = append(names, v.Name)
		}
		return regexp.MustCompile(`(?:^|[^a-z])(` + strings.Join(names, "|") + `)(?:$|[^a-z])`)
	}()
	asWords = strings.NewReplacer(" ", "_", "-", "_")
)

// viewOf returns the view that a file is named after, or else the nearest folder above it, or nil.
func viewOf(name string) *sysview.View {
	for _, part := range slices.Backward(strings.Split(name, "/")) {
		if match := viewName.FindStringSubmatch(asWords.Replace(strings.ToLower(part))); match != nil {
			return views[slices.IndexFunc(views, func(v *sysview.View) bool { return v.Name == match[1] })]
		}
	}
	return nil
}

// isHidden recognises what editors, archivers and Spark leave beside the data. DBeaver starts a file's name with _ too.
func isHidden(base string, isFolder bool) bool {
	if strings.HasPrefix(base, "_") {
		return isFolder || viewOf(base) == nil
	}
	return strings.HasPrefix(base, ".") || strings.HasPrefix(base, "~")
}

func hasHiddenPart(name string) bool {
	folders, base := path.Split(name)
	return isHidden(base, false) || slices.ContainsFunc(strings.Split(folders, "/"), func(folder string) bool { return isHidden(folder, true) })
}

func isZip(name string) bool { return strings.EqualFold(path.Ext(name), ".zip") }

func isManifest(name string) bool { return strings.HasSuffix(strings.ToLower(name), "manifest") }

var (
	notData = regexp.MustCompile(`(?i)(\.(sql|md|py|sh|ipynb|html|pdf|png|crc)|\$folder\$|:zone\.identifier|(^|/)(manifest\.json(\.gz)?|thumbs\.db|desktop\.ini))$`)
	// An export may hold other system views, which are no cause for a warning.
	dataFile  = regexp.MustCompile(`(?i)\.(csv|tsv|parquet|zip)(\.\w+)?$|_part_\d+`)
	otherView = regexp.MustCompile(`(?i)(^|[^a-z])(sys|svv|svl|stl|stv|pg)_`)
)

func isNotData(name string) bool { return notData.MatchString(name) }

func mayBeAnExport(name string) bool {
	return dataFile.MatchString(name) && !otherView.MatchString(name)
}

// partition is a value that UNLOAD's PARTITION BY put in a folder's name, and left out of the files.
type partition struct {
	column string
	value  []byte
}

func partitionsOf(name string) (partitions []partition) {
	for folder := range strings.SplitSeq(path.Dir(name), "/") {
		column, value, ok := strings.Cut(folder, "=")
		if !ok {
			continue
		}
		if decoded, err := url.PathUnescape(value); err == nil {
			value = decoded
		}
		if value == "__HIVE_DEFAULT_PARTITION__" {
			value = ""
		}
		partitions = append(partitions, partition{columnKey([]byte(column)), []byte(value)})
	}
	return partitions
}
