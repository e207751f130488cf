package export

import (
	"encoding/csv"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	json "github.com/go-json-experiment/json/v1"
)

// pageCount sums the saved pages of the Data API's results, which may lie in several files. A result is known by its number of rows.
type pageCount struct {
	rows  map[int]int
	files map[int]string
}

func (p *pageCount) add(f file, rows, total int) {
	if p.rows == nil {
		p.rows, p.files = map[int]int{}, map[int]string{}
	}
	p.rows[total] += rows
	p.files[total] = f.name
}

func (p *pageCount) check() error {
	for _, total := range slices.Sorted(maps.Keys(p.rows)) {
		if p.rows[total] < total {
			return fmt.Errorf("%s: the export holds %d of the result's %d rows: follow NextToken, and save every page", p.files[total], p.rows[total], total)
		}
	}
	return nil
}

// addPage adds an answer of GetStatementResult, or of GetStatementResultV2, which holds CSV.
func (d *document) addPage(page map[string]jsontext.Value, f file, pages *pageCount) error {
	var metadata []struct{ Name string }
	if json.Unmarshal(page["ColumnMetadata"], &metadata) != nil || len(metadata) == 0 {
		return errors.New("it has Records but no ColumnMetadata, so no column is named: save the Data API's whole answer")
	}
	var names []string
	var columns []int
	for _, column := range metadata {
		names = append(names, column.Name)
		columns = append(columns, d.columnOf(column.Name))
	}
	before := d.rows
	var text strings.Builder
	for _, record := range members(page["Records"]) {
		var chunk struct{ CSVRecords string }
		var err error
		if record.Kind() == '{' {
			err = json.Unmarshal(record, &chunk)
			text.WriteString(chunk.CSVRecords)
		} else {
			err = d.addList(columns, record, valueOfField)
		}
		if err != nil {
			return err
		}
	}
	if err := d.addCSV(text.String(), names, columns); err != nil {
		return err
	}
	var total int
	_ = json.Unmarshal(page["TotalNumRows"], &total) // without it there is nothing to check
	pages.add(f, d.rows-before, total)
	return nil
}

// valueOfField unwraps such as {"longValue": 7}.
func valueOfField(field jsontext.Value) jsontext.Value {
	for kind, value := range members(field) {
		if kind != "isNull" && value.Kind() != 'n' {
			return value
		}
	}
	return jsontext.Value("null")
}

func (d *document) addCSV(text string, names []string, columns []int) error {
	reader := csv.NewReader(strings.NewReader(text))
	reader.FieldsPerRecord = len(names)
	records, err := reader.ReadAll()
	if err != nil {
		return fmt.Errorf("CSVRecords: %w", err)
	}
	for _, record := range records {
		if slices.Equal(record, names) {
			continue
		}
		for i, value := range record {
			d.setText(columns[i], []byte(value))
		}
		d.endRow()
	}
	return nil
}
