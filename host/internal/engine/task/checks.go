package task

import (
	"bytes"
	"fmt"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/state"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

// The planner checks what manifests declare. This file makes the same checks on each record at run time, for a module
// that declares nothing, or where existing state keeps the planner from adding a repartition.

// noteNewKeys marks the outputs of n whose keys are not those of their inputs.
func noteNewKeys(n *node, inputs, outputs []plugin.Record, keys plan.Keys) {
	if keys == plan.KeysKept && !n.KeysStayPut {
		return
	}
	for i := range outputs {
		output, input := &outputs[i], &inputs[outputs[i].Cause]
		if n.KeysStayPut {
			output.RekeyedBy = 0
		}
		if input.Event == abi.EventRecord && output.Key != nil && !bytes.Equal(input.Key, output.Key) {
			output.RekeyedBy = uint16(n.Index + 1)
		}
	}
}

// checkKeys fails at the first record whose state in n's stores may belong to another task.
func (r *runner) checkKeys(n *node, records []plugin.Record) error {
	if !n.ByKey || !r.partitioned {
		return nil
	}
	for i := range records {
		record := &records[i]
		if record.RekeyedBy != 0 && !bytes.Equal(record.Key, r.inputs[record.Input].Key) {
			changer := r.nodes[record.RekeyedBy-1]
			return misrouted(n, refuse(record, StageProcess, changer.Node, changer.Processor,
				"it changed a key, which then reaches a store of %s with no repartition between, so one key's state would be split over several tasks", n.Label))
		}
		if n.CheckPath == nil {
			continue
		}
		if key := routeKey(nil, record, n.CheckPath); key != nil && !bytes.Equal(key, record.Key) {
			return misrouted(n, refuse(record, StageProcess, n.Node, nil,
				"the processor finds its state by %s, but the record was placed by its key, so each task would see only a part of the state", n.CheckPath))
		}
	}
	return nil
}

func misrouted(n *node, f *Failure) *Failure {
	f.advice = fmt.Sprintf("give %s repartition: true, or repartition: false if its input is already partitioned that way\n"+
		"  with true, also run `wasmstreams reset` if the processor has state", n.Label)
	if n.Pinned != "" {
		f.advice = fmt.Sprintf("run `wasmstreams reset`, after which the input of %s is routed by itself\n"+
			"  or give that processor repartition: false, if its input is already partitioned that way", n.Label)
	}
	return f
}

// routeKey appends the text form of the field that route names. It returns nil if the record has no such field: the
// processor then has nothing to look up, or reports the fault itself.
func routeKey(dst []byte, record *plugin.Record, route *plan.Route) []byte {
	if len(route.Fields) > 0 {
		return structuredRouteKey(dst, record, route.Fields)
	}
	if record.Kind == abi.KindBytes && len(route.Path) == 0 {
		return record.Value
	}
	if record.Kind != abi.KindDocument {
		return nil
	}
	item, found, _ := document.Find(record.Value, route.Path)
	if !found {
		return nil
	}
	text, present, err := plugin.KeyText(dst, &plugin.Record{Kind: abi.KindDocument, Value: item})
	if err != nil || !present {
		return nil
	}
	if text == nil {
		return []byte{}
	}
	return text
}

// structuredRouteKey is routeKey for a route of several fields, which it combines into one map.
func structuredRouteKey(dst []byte, record *plugin.Record, fields []plan.RouteField) []byte {
	if record.Kind != abi.KindDocument {
		return nil
	}
	names, items := make([]string, len(fields)), make([][]byte, len(fields))
	for i, field := range fields {
		item, found, _ := document.Find(record.Value, field.Path)
		if !found {
			return nil
		}
		names[i], items[i] = field.Name, item
	}
	return routeKey(dst, &plugin.Record{Kind: abi.KindDocument, Value: document.AppendMap(nil, names, items)}, &plan.Route{})
}

// readOnly is a node's view of a store that only another node may write.
type readOnly struct {
	plugin.Store
	name          string
	reader, owner *plan.Node
}

// Put implements plugin.Store.
func (s readOnly) Put([]byte, abi.Kind, []byte, state.Now) error {
	return fmt.Errorf("%s writes to store %q, which %s must be the only one to write\n  give each a store of its own", s.reader.Label, s.name, s.owner.Label)
}
