package processor

import (
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/guest"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/host"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugin"
)

// IsChange reports whether the record is a change of a table's row. Only a processor that takes [Changes] gets those.
func (c *Context) IsChange() bool { return c.event.IsChange }

// Old returns the row that the record replaces or deletes, exactly as the processor got it: with
// its value, timestamp and headers. It is nil for a new row, and for an event.
func (c *Context) Old() *plugin.Record {
	if !c.event.IsChange || c.event.Old.Value.IsNone() {
		return nil
	}
	return &c.event.Old
}

// EmitRow is Emit for a table with [RowsNamed]. Row says which of the key's rows r replaces.
func (c *Context) EmitRow(row []byte, r *plugin.Record) {
	guest.Answer(guest.StatusResult, r, "", "")
	guest.NameRow(row)
}

// Settle says that a row of the table which the processor gives will never change again, as when its window
// has closed. The row stays in all results, and the host can forget it. Row is nil unless rows are named.
func (c *Context) Settle(key, row []byte) {
	guest.Answer(guest.StatusSettled, &plugin.Record{Key: key}, "", "")
	guest.NameRow(row)
}

// ResumeAt asks for the current record again, with position as [Context.ResumedAt]. So a record with very
// many results is answered in instalments, and commits may fall between them. The node gets nothing
// else meanwhile. It must write its first store, and position must not be empty.
func (c *Context) ResumeAt(position []byte) {
	host.Calls.ResumeAt(position)
	c.event.Resumes = true
}

// ResumedAt returns what was given to [Context.ResumeAt] when the processor last had this record. It is nil at first.
func (c *Context) ResumedAt() []byte { return c.event.Detail.Data() }
