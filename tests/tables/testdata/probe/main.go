// Command probe is a user's plugin that takes and gives tables. Its config says as what.
package main

import (
	"errors"
	"strconv"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/migration"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugin"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/processor"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"
)

func main() {}

func init() {
	migration.Register(func(*migration.Setup) (migration.Func, error) {
		return func(e *migration.Entry) (value.Value, error) { return e.Value, nil }, nil
	})
	processor.Register(func(s *processor.Setup) (processor.Func, error) {
		var config struct {
			As string `doc:"as"`
		}
		if err := s.Config.Decode(&config); err != nil {
			return nil, err
		}
		manifest := processor.Manifest{Keys: processor.KeysKept, KeepsTime: true, AnyOrder: true}
		switch config.As {
		case "changes":
			manifest.Takes, manifest.Gives = processor.Changes, processor.Events
			return showChange, s.Declare(manifest)
		case "rows":
			manifest.Gives, manifest.Rows = processor.Table, processor.RowsNamed
			return giveRow, s.Declare(manifest)
		case "counter":
			return countInInstalments, s.Declare(manifest)
		}
		return nil, errors.New("as must be changes, rows or counter")
	})
}

// showChange emits the old and the new value as a list. It fails on the text "bad", and on replacing "stuck".
func showChange(c *processor.Context, r *plugin.Record) error {
	shown := []string{"null", "null"}
	for i, record := range []*plugin.Record{c.Old(), r} {
		if record != nil && !record.Value.IsNone() {
			text, err := record.Value.JSON()
			if err != nil {
				return err
			}
			shown[i] = string(text)
		}
	}
	if shown[0] == `"stuck"` || shown[1] == `"bad"` {
		return errors.New("cannot take that")
	}
	list, err := value.ParseJSON([]byte("[" + shown[0] + "," + shown[1] + "]"))
	c.Emit(&plugin.Record{Key: r.Key, Value: list, Timestamp: r.Timestamp})
	return err
}

// giveRow emits each record as the row that its header "row" names, or settles that for a tombstone.
func giveRow(c *processor.Context, r *plugin.Record) error {
	if row, _ := r.Headers.Get("row"); r.Value.IsNone() {
		c.Settle(r.Key, row)
	} else {
		c.EmitRow(row, r)
	}
	return nil
}

// countInInstalments answers a number n with 1 to n, each in an instalment of its own.
func countInInstalments(c *processor.Context, r *plugin.Record) error {
	var last int
	if err := r.Value.Decode(&last); err != nil {
		return err
	}
	// There is no position at first, which counts as 0.
	done, _ := strconv.Atoi(string(c.ResumedAt()))
	if done == 12 {
		return errors.New("cannot count past 12")
	}
	next, err := value.Encode(done + 1)
	c.Emit(&plugin.Record{Key: r.Key, Value: next, Timestamp: r.Timestamp, Headers: r.Headers})
	if done+1 < last {
		c.ResumeAt([]byte(strconv.Itoa(done + 1)))
	}
	return err
}
