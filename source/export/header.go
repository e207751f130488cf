package export

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/matadvisor/matadvisor/internal/sysview"
)

// headerSearch is how many lines may stand above the header.
const headerSearch = 50

// layout is how one file holds a view's columns.
type layout struct {
	dialect
	// json marks JSON Lines.
	json  bool
	width int
	// places gives each of the view's columns its field, or -1.
	places []int
	// added holds the values that follow each record's own fields.
	added []partition
}

func columnKey(header []byte) string {
	return asWords.Replace(strings.ToLower(string(bytes.Trim(header, " \t\r\"\u00a0\ufeff"))))
}

// readHeader finds the header at the start of a file, and returns the layout and the length of what it used.
func readHeader(v *sysview.View, data []byte, partitions []partition) (layout, int, error) {
	if text := bytes.TrimSpace(data); text[0] == '{' {
		return layout{dialect: dialect{quoting: bare}, json: true, added: partitions}, 0, nil
	}
	best, bestFound, bestLine, end, number, used := layout{}, 0, 0, 0, 0, 0
	for line := range bytes.Lines(data) {
		used += len(line)
		number++
		if number > headerSearch {
			break
		}
		for _, separator := range []byte(",|\t;") {
			s := newSplitter(dialect{separator: separator}, line)
			var fields sysview.Fields
			if s.next(&fields) != nil {
				continue
			}
			if l, found := place(v, &fields); found > bestFound {
				l.separator = separator
				l.add(v, partitions)
				best, bestFound, bestLine, end = l, found, number, used
			}
		}
		if bestFound > 0 && missing(v, best.places) == nil {
			return best, end, nil
		}
	}
	if bestFound == 0 {
		return best, 0, fmt.Errorf("no header names the columns of %s: export with a header (UNLOAD's HEADER option), in UTF-8", v.Name)
	}
	return best, 0, fmt.Errorf("line %d: %w", bestLine, missing(v, best.places))
}

func place(v *sysview.View, header *sysview.Fields) (l layout, found int) {
	fields := map[string]int{}
	for i := header.Len() - 1; i >= 0; i-- {
		fields[columnKey(header.At(i))] = i + 1
	}
	l.width = header.Len()
	for _, c := range v.Columns {
		l.places = append(l.places, fields[c.Name]-1)
		if fields[c.Name] > 0 {
			found++
		}
	}
	return l, found
}

// add places, after a record's own fields, the columns that only the names of the file's folders give.
func (l *layout) add(v *sysview.View, partitions []partition) {
	for _, p := range partitions {
		if column := columnOf(v, p.column); column >= 0 && l.places[column] < 0 {
			l.places[column] = l.width + len(l.added)
			l.added = append(l.added, p)
		}
	}
}

// columnOf returns the place of a column in a view, or -1.
func columnOf(v *sysview.View, key string) int {
	return slices.IndexFunc(v.Columns, func(c sysview.Column) bool { return c.Name == key })
}

func missing(v *sysview.View, places []int) error {
	var names []string
	for i, c := range v.Columns {
		if c.Required && places[i] < 0 {
			names = append(names, c.Name)
		}
	}
	if names == nil {
		return nil
	}
	return fmt.Errorf("missing column %s", strings.Join(names, ", "))
}

var furniture = regexp.MustCompile(`^(\(\d+ rows?\)|-+(\+-+)+|Time: .* ms.*|\x1a)$`)

// isFiller reports whether a record is blank, or is psql's rule or row count.
func isFiller(fields *sysview.Fields) bool {
	for i := 1; i < fields.Len(); i++ {
		if len(bytes.TrimSpace(fields.At(i))) > 0 {
			return false
		}
	}
	first := bytes.TrimSpace(fields.At(0))
	return len(first) == 0 || furniture.Match(first)
}

// isHeader recognises the header of a part that was appended to another.
func (l *layout) isHeader(v *sysview.View, fields *sysview.Fields) bool {
	for i := range 2 {
		if l.places[i] >= l.width {
			continue
		}
		if f := fields.At(l.places[i]); len(f) == 0 || f[0] >= '0' && f[0] <= '9' || columnKey(f) != v.Columns[i].Name {
			return false
		}
	}
	return min(l.places[0], l.places[1]) < l.width
}
