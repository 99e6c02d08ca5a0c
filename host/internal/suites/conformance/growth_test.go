package conformance

import (
	"bytes"
	"encoding/binary"
	"errors"
	"testing"
	"time"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/runtime"
)

var le = binary.LittleEndian

// laterHost calls a guest as a later release may: with more fields at the end
// of the frame's header and of each record.
type laterHost struct {
	guest
	*runtime.Instance
}

const (
	laterHeaderSize = abi.FrameHeaderSize + 24
	laterRecordSize = abi.SourcedRecordSize + 40
)

func (g guest) laterHost() laterHost {
	var calls []runtime.HostFunc
	for _, wanted := range must(runtime.Inspect(g.module())).Imports {
		if wanted.Module == abi.HostModule {
			refuse := func(*runtime.Instance, []uint64) error { return errors.New("the guest called " + wanted.Name) }
			calls = append(calls, runtime.HostFunc{Module: wanted.Module, Name: wanted.Name, Signature: wanted.Signature, Call: refuse})
		}
	}
	engine := must(runtime.NewEngine(runtime.Config{Funcs: calls}))
	defer engine.Close()
	module := must(engine.Compile(g.module(), runtime.Limits{}))
	defer module.Close()
	instance := must(module.Instantiate(runtime.InstanceConfig{Timeout: time.Minute}))
	g.Cleanup(func() { instance.Close() })
	return laterHost{g, instance}
}

func (h laterHost) call(export string, argument uint32) uint32 {
	h.Helper()
	stack := []uint64{uint64(argument)}
	if err := h.Func(export).Call(stack); err != nil {
		h.Fatalf("%s: %v", export, err)
	}
	return uint32(stack[0])
}

// send hands over a record for each document, and returns the values of the reply's entries.
func (h laterHost) send(export string, documents ...string) (values []string) {
	h.Helper()
	const bufferSize = 1 << 20
	base := h.call(abi.ExportBuffer, bufferSize)
	frame := bytes.Repeat([]byte{0xa5}, laterHeaderSize+len(documents)*laterRecordSize)
	clear(frame[:abi.FrameHeaderSize])
	for i, field := range []uint32{laterHeaderSize, laterRecordSize, uint32(len(documents)), base + laterHeaderSize} {
		le.PutUint32(frame[4*i:], field)
	}
	for i, json := range documents {
		value, fields := fromJSON(json), frame[laterHeaderSize+i*laterRecordSize:][:abi.SourcedRecordSize]
		if export == abi.ExportInit {
			value = h.withScript(value)
		}
		clear(fields)
		le.PutUint32(fields[8:], base+uint32(len(frame)))
		le.PutUint32(fields[12:], uint32(len(value)))
		fields[32] = byte(abi.KindDocument)
		frame = append(frame, value...)
	}
	copy(h.Memory()[base:][:bufferSize], frame)

	address := h.call(export, base)
	memory := h.Memory()
	reply := memory[address:]
	for i := range le.Uint32(reply[8:]) {
		entry := memory[le.Uint32(reply[12:])+i*le.Uint32(reply[4:]):]
		value := memory[le.Uint32(entry[8:]):][:le.Uint32(entry[12:])]
		values = append(values, string(record{Kind: abi.Kind(entry[32]), Value: value}.shown()))
	}
	return values
}

// Modules outlive the release that they were built with, so they must already
// put up with all that "How the ABI grows" allows.
func TestFramesAndTheSetupMayGrow(t *testing.T) {
	eachGuest(t, func(g guest) {
		h := g.laterHost()
		g.expectLines(h.send(abi.ExportInit, `{"later":{"role":1},"role":"processor","plugin":"p","node":"n","config":{},
			"parents":["orders"],"stores":["notes"],"globals":["rates"],"last":[null]}`))
		documents := []string{`{"a":1}`, `"b"`, `[3]`}
		g.expectLines(h.send(abi.ExportProcess, documents...), documents...)
	})
}
