// Command triage is an error handler that tells bad data from bad code. Bad data
// is set aside, and anything else stops the application until someone looks.
package main

import (
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/handler"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/plugin"
)

func init() {
	handler.Register(func(*plugin.Setup) (handler.Func, error) { return decide, nil })
}

func main() {}

func decide(r *plugin.Record, f handler.Failure) handler.Decision {
	switch {
	case f.Kind != handler.KindError:
		// A plugin crashed, hung or broke a limit. The record may well be good.
		return handler.Stop
	case f.Stage == handler.StageSerialize || f.Stage == handler.StageProduce:
		// The pipeline's own output is wrong, as the next record's will be.
		return handler.Stop
	case f.Stage == handler.StageDeserialize && len(r.Key) == 0 && len(r.Value.Data()) == 0:
		// There is nothing to keep.
		plugin.AddToCounter("empty_records", 1)
		return handler.Skip
	}
	return handler.DeadLetter
}
