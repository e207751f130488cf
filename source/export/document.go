package export

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/matadvisor/matadvisor/internal/plural"
	"github.com/matadvisor/matadvisor/internal/sysview"
)

// isDocument reports whether a file that starts like this is JSON with its rows nested in one value, as opposed to JSON Lines or text.
func isDocument(lead []byte, v *sysview.View) bool {
	lead = bytes.TrimSpace(lead)
	if !bytes.HasPrefix(lead, []byte("{")) {
		return bytes.HasPrefix(lead, []byte("["))
	}
	decoder := newDecoder(lead)
	_, err := decoder.ReadToken()
	nests := false
	for err == nil && decoder.PeekKind() == '"' {
		key, _ := decoder.ReadToken() // a fault comes back with the value
		isColumn := columnOf(v, columnKey([]byte(key.String()))) >= 0
		kind := decoder.PeekKind()
		isNested := kind == '{' || kind == '['
		if isColumn && !isNested {
			return false
		}
		nests = nests || isNested
		err = decoder.SkipValue()
	}
	return nests
}

// document is a JSON file that is held whole, by column.
type document struct {
	view *sysview.View
	// columns and isPresent have an element for each of the view's.
	columns   []sysview.Fields
	isPresent []bool
	rows      int
	scratch   []byte

	// upcoming is the next block.
	upcoming block
}

func readDocument(in io.Reader, f file, v *sysview.View, pages *pageCount) (blockReader, error) {
	data, err := readWhole(in, "save it as JSON Lines, CSV or Parquet")
	if err != nil {
		return nil, err
	}
	d := &document{view: v, columns: make([]sysview.Fields, len(v.Columns)), isPresent: make([]bool, len(v.Columns))}
	for i := range d.columns {
		d.columns[i].Reset()
	}
	// Pages of the Data API may follow one another.
	for decoder := newDecoder(data); ; {
		value, err := decoder.ReadValue()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, syntaxError(data, err)
		}
		if err := d.addValue(value, f, pages); err != nil {
			return nil, err
		}
	}
	return d, d.begin(f)
}

func syntaxError(data []byte, err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("line %d: the JSON is not closed: the file seems cut off", 1+bytes.Count(data, []byte("\n")))
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return fmt.Errorf("line %d: not JSON: %w", 1+bytes.Count(data[:syntax.ByteOffset], []byte("\n")), syntax.Err)
	}
	return err
}

// members yields what a valid object or array holds. The elements of an array have no name.
func members(parent jsontext.Value) iter.Seq2[string, jsontext.Value] {
	return func(yield func(string, jsontext.Value) bool) {
		decoder := newDecoder(parent)
		open, _ := decoder.ReadToken()
		kind := open.Kind()
		for (kind == '{' || kind == '[') && decoder.PeekKind() != '}' && decoder.PeekKind() != ']' {
			name := ""
			if kind == '{' {
				key, _ := decoder.ReadToken()
				name = key.String()
			}
			value, err := decoder.ReadValue()
			end := int(decoder.InputOffset())
			if err != nil || !yield(name, parent[end-len(value):end]) {
				return
			}
		}
	}
}

// addValue tells the shapes that tools save apart by their members.
func (d *document) addValue(value jsontext.Value, f file, pages *pageCount) error {
	if value.Kind() == '[' {
		return d.addObjects(value)
	}
	named := map[string]jsontext.Value{}
	isByColumn := false
	for name, member := range members(value) {
		named[name] = member
		isByColumn = isByColumn || d.columnOf(name) == 0
	}
	switch {
	case named["Records"] != nil: // the Data API
		return d.addPage(named, f, pages)
	case named["columns"] != nil && named["data"] != nil: // pandas, orient="split"
		return d.addLists(named["columns"], named["data"])
	case named["schema"] != nil && named["data"] != nil: // orient="table"
		return d.addObjects(named["data"])
	case isByColumn: // orient="columns"
		return d.addColumns(value)
	}
	for _, member := range members(value) {
		var err error
		if member.Kind() == '[' { // DBeaver puts the rows under their query's text
			err = d.addObjects(member)
		} else { // orient="index"
			err = d.addObject(member)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *document) columnOf(name string) int { return columnOf(d.view, columnKey([]byte(name))) }

// set gives the current row a value, unless the view lacks the column or the row has it already.
func (d *document) set(column int, value jsontext.Value) {
	if column >= 0 {
		d.scratch = appendValue(d.scratch[:0], value, d.view.Columns[column])
		d.setText(column, d.scratch)
	}
}

func (d *document) setText(column int, text []byte) {
	if column >= 0 && d.columns[column].Len() == d.rows {
		d.columns[column].Add(text)
		d.isPresent[column] = true
	}
}

// endRow makes the values that the row lacks NULL.
func (d *document) endRow() {
	for i := range d.columns {
		if d.columns[i].Len() == d.rows {
			d.columns[i].Add(nil)
		}
	}
	d.rows++
}

func (d *document) addObjects(list jsontext.Value) error {
	for _, object := range members(list) {
		if err := d.addObject(object); err != nil {
			return err
		}
	}
	return nil
}

func (d *document) addObject(object jsontext.Value) error {
	if object.Kind() != '{' {
		return fmt.Errorf("row %d: not a JSON object, so no column is named: found %s", d.rows+1, object.Kind())
	}
	for name, value := range members(object) {
		d.set(d.columnOf(name), value)
	}
	d.endRow()
	return nil
}

func (d *document) addLists(names, rows jsontext.Value) error {
	var columns []int
	for _, name := range members(names) {
		columns = append(columns, d.columnOf(string(appendValue(nil, name, sysview.Column{}))))
	}
	for _, row := range members(rows) {
		if err := d.addList(columns, row, func(cell jsontext.Value) jsontext.Value { return cell }); err != nil {
			return err
		}
	}
	return nil
}

func (d *document) addList(columns []int, row jsontext.Value, valueOf func(cell jsontext.Value) jsontext.Value) error {
	count := 0
	for _, cell := range members(row) {
		if count < len(columns) {
			d.set(columns[count], valueOf(cell))
		}
		count++
	}
	if count != len(columns) {
		return fmt.Errorf("row %d: %s where %s named", d.rows+1, plural.Count(count, "value"), plural.Phrase(len(columns), "column is", "columns are"))
	}
	d.endRow()
	return nil
}

func (d *document) addColumns(object jsontext.Value) error {
	cells := make([][]jsontext.Value, len(d.columns))
	var firstLabels []string
	for name, values := range members(object) {
		column := d.columnOf(name)
		if column < 0 || cells[column] != nil {
			continue
		}
		var labels []string
		for label, value := range members(values) {
			labels = append(labels, label)
			cells[column] = append(cells[column], value)
		}
		if firstLabels != nil && !slices.Equal(firstLabels, labels) {
			return fmt.Errorf("column %s does not list the same rows as the columns before it", name)
		}
		firstLabels = labels
	}
	for row := range firstLabels {
		for column := range cells {
			if cells[column] != nil {
				d.set(column, cells[column][row])
			}
		}
		d.endRow()
	}
	return nil
}

// begin readies the first block.
func (d *document) begin(f file) error {
	l, err := tableLayout(d.view, func(column int) bool { return d.isPresent[column] || d.rows == 0 }, f)
	whole := &table{}
	for column, place := range l.places {
		if place >= 0 && place < l.width {
			whole.columns = append(whole.columns, d.columns[column])
		}
	}
	d.upcoming = block{layout: l, line: 1, stored: f.size, table: whole}
	return err
}

func (d *document) next([]byte) (block, bool, error) {
	b := d.upcoming
	from := b.line - 1
	b.table = &table{columns: b.table.columns, from: from, to: min(from+rowsInBlock, d.rows)}
	d.upcoming.line += rowsInBlock
	d.upcoming.stored = 0
	return b, b.table.to == d.rows, nil
}

func (d *document) close() {}
