// Command csv is a deserializer for records that each hold one line of CSV.
package main

import (
	"bytes"
	"errors"
	"slices"
	"strconv"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/deserializer"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugin"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"
)

type config struct {
	Columns []string `doc:"columns,required"`
	// Numbers names the columns that are not text.
	Numbers []string `doc:"numbers"`
}

func init() { deserializer.Register(setup) }

func main() {}

func setup(s *plugin.Setup) (deserializer.Func, error) {
	var cfg config
	if err := s.Config.DecodeStrict(&cfg); err != nil {
		return nil, err
	}
	row := row{fields: make(value.Fields, len(cfg.Columns)), isNumber: make([]bool, len(cfg.Columns))}
	for i, name := range cfg.Columns {
		row.fields[i].Name = name
	}
	for _, name := range cfg.Numbers {
		i := slices.Index(cfg.Columns, name)
		if i < 0 {
			return nil, &value.Error{Path: "numbers", Problem: strconv.Quote(name) + " is not one of the columns"}
		}
		row.isNumber[i] = true
	}
	return row.deserialize, nil
}

// row is reused for every record.
type row struct {
	fields   value.Fields
	isNumber []bool
	cells    []string
}

func (row *row) deserialize(r *plugin.Record) (_ value.Value, err error) {
	if row.cells, err = split(row.cells[:0], string(bytes.TrimRight(r.Value.Data(), "\r\n"))); err != nil {
		return value.Value{}, err
	}
	if len(row.cells) != len(row.fields) {
		return value.Value{}, errors.New("want " + strconv.Itoa(len(row.fields)) + " columns, got " + strconv.Itoa(len(row.cells)))
	}
	for i, cell := range row.cells {
		field := &row.fields[i]
		switch {
		case !row.isNumber[i]:
			field.Value, err = value.Encode(cell)
		case cell == "":
			field.Value = value.Value{} // null
		default:
			field.Value, err = value.Encode(value.Number(cell))
		}
		if err != nil {
			return value.Value{}, errors.New("column " + field.Name + ": " + err.Error())
		}
	}
	return value.Encode(row.fields)
}
