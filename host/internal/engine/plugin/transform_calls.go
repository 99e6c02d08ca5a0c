package plugin

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
	"github.com/wasmstreams/wasmstreams/runtime"
)

// The modules that a transform imports from, and the import that marks its version.
const (
	transformModule = "redpanda_transform"
	registryModule  = "redpanda_schema_registry"
	transformMarker = "check_abi_version_"
)

// The error codes of transformModule.
const (
	codeNoRecord      = -1
	codeInvalidBuffer = -2
	codeInvalidTopic  = -3
)

var validTopic = regexp.MustCompile(`^[a-zA-Z0-9._-]{1,249}$`)

// transformCalls lists the imports of Redpanda's ABI.
func transformCalls() []runtime.HostFunc {
	call := func(module, name string, params int, results string, call func(*transform, args) error) runtime.HostFunc {
		f := hostCall(name, strings.Repeat("i", params), results, func(in *Instance, a args) error { return call(in.transform, a) })
		f.Module, f.Suspends = module, name == "read_batch_header"
		return f
	}
	nothing := func(*transform, args) error { return nil }
	return []runtime.HostFunc{
		call(transformModule, transformMarker+"1", 0, "", nothing),
		call(transformModule, transformMarker+"2", 0, "", nothing),
		call(transformModule, "read_batch_header", 10, "i", (*transform).readBatchHeader),
		call(transformModule, "read_next_record", 5, "i", (*transform).readNextRecord),
		call(transformModule, "write_record", 2, "i", func(t *transform, a args) error { return t.write(a, "") }),
		call(transformModule, "write_record_with_options", 4, "i", (*transform).writeWithOptions),
		call(registryModule, transformMarker+"0", 0, "", nothing),
		call(registryModule, "get_schema_definition_len", 2, "i", func(t *transform, a args) error { return t.schemaByID(a, true) }),
		call(registryModule, "get_schema_definition", 3, "i", func(t *transform, a args) error { return t.schemaByID(a, false) }),
		call(registryModule, "get_subject_schema_len", 4, "i", func(t *transform, a args) error { return t.schemaByVersion(a, true) }),
		call(registryModule, "get_subject_schema", 5, "i", func(t *transform, a args) error { return t.schemaByVersion(a, false) }),
		call(registryModule, "create_subject_schema", 5, "i", (*transform).createSchema),
	}
}

// describeTransform returns the zero Interface for a module that imports nothing of Redpanda's.
func describeTransform(module runtime.Interface) (Interface, error) {
	imports := func(from ...string) bool {
		return slices.ContainsFunc(module.Imports, func(i runtime.Import) bool { return slices.Contains(from, i.Module) })
	}
	if !imports(transformModule, registryModule) {
		return Interface{}, nil
	}
	described := Interface{Transform: true, Roles: []abi.Role{abi.RoleProcessor}, Imports: importNames(module)}
	for _, name := range described.Imports {
		switch version, marked := strings.CutPrefix(name, transformModule+"."+transformMarker); {
		case version == "1" || version == "2":
			described.ABIVersion = int(version[0] - '0')
		case marked:
			return Interface{}, fmt.Errorf("the module needs version %.20q of Redpanda's transform ABI, and this release has 1 and 2; build it with an older SDK", version)
		}
	}
	start, command := module.Exports["_start"]
	switch {
	case imports(abi.HostModule):
		return Interface{}, errors.New("the module imports from both wasmstreams and Redpanda; build it with only one of their SDKs")
	case described.ABIVersion == 0 || !slices.Contains(described.Imports, transformModule+".read_batch_header"):
		return Interface{}, errors.New("the module uses Redpanda's SDK, but never reads a record; have its main function register a transform")
	case !command || !start.Equal(runtime.Signature{}) || !module.ExportsMemory:
		return Interface{}, errors.New("a Redpanda transform must export _start and memory; build it as a program, with `rpk transform build`")
	}
	return described, nil
}

// field is an integer that a call returns through a pointer.
type field struct {
	size  uint32
	value int64
}

// store writes each field to the address in its parameter, starting with the parameter first.
func (a args) store(first int, fields ...field) error {
	for i, f := range fields {
		target, inside := guestBytes(a.memory, a.u32(first+i), f.size)
		if !inside {
			return fmt.Errorf("%d bytes at address %d lie outside memory", f.size, a.u32(first+i))
		}
		var encoded [8]byte
		le.PutUint64(encoded[:], uint64(f.value))
		copy(target, encoded[:])
	}
	return nil
}

// readBatchHeader suspends the guest until there is a frame. If the guest has left records unread, they are its next
// batch instead, so that none is lost.
func (t *transform) readBatchHeader(a args) error {
	if t.in.guest == nil {
		return errors.New("only the main function may call this")
	}
	t.current = -1
	if t.read == len(t.payloads) {
		if err := t.in.guest.Suspend(); err != nil {
			return err
		}
	}
	records := t.in.frame.Records[t.read:len(t.payloads)]
	first, last := &records[0], &records[len(records)-1]
	largest, latest := 0, first.Timestamp
	for i := range records {
		largest, latest = max(largest, len(t.payloads[t.read+i])), max(latest, records[i].Timestamp)
	}
	const unknown = -1
	err := a.store(0,
		field{8, first.Offset}, field{4, int64(len(records))},
		field{4, unknown}, field{2, 0}, // The leader's epoch, and the attributes.
		field{4, last.Offset - first.Offset}, field{8, first.Timestamp}, field{8, latest},
		field{8, unknown}, field{2, unknown}, field{4, unknown}) // The producer's id, epoch and sequence.
	a.result(largest)
	return err
}

func (t *transform) readNextRecord(a args) error {
	buffer, err := a.bytes(3)
	switch {
	case err != nil:
		return err
	case t.read == len(t.payloads):
		a.result(codeNoRecord)
		return nil
	case len(buffer) < len(t.payloads[t.read]):
		a.result(codeInvalidBuffer)
		return nil
	}
	t.current, t.refused = t.read, ""
	t.read++
	record := &t.in.frame.Records[t.current]
	err = a.store(0, field{1, 0}, field{8, record.Timestamp}, field{8, record.Offset})
	a.result(copy(buffer, t.payloads[t.current]))
	return err
}

func (t *transform) writeWithOptions(a args) error {
	options, err := a.bytes(2)
	if err != nil {
		return err
	}
	topic, valid := readOptions(options)
	switch {
	case !valid:
		return t.refuse(a, codeInvalidBuffer, "the options of a write were malformed")
	case len(options) > 0 && !validTopic.Match(topic):
		return t.refuse(a, codeInvalidTopic, "it wrote to %.300q, which is no name for a topic", topic)
	}
	return t.write(a, string(topic))
}

func (t *transform) write(a args, topic string) error {
	in := t.in
	payload, err := a.bytes(0)
	if err != nil {
		return err
	}
	if t.current < 0 {
		return t.refuse(a, codeNoRecord, "it wrote before it had read a record")
	}
	to, declared := t.destination(topic)
	if !declared {
		return t.refuse(a, codeInvalidTopic, "it wrote to the topic %q, which is none of its outputs: give that topic a sink with from: %s.NAME", topic, in.setup.Node)
	}
	limit := in.Version.Plugin.Limits.EmitBytes
	if in.emitted += int64(abi.EntrySize + len(payload)); in.emitted > limit {
		return emitLimitError(limit)
	}
	start := len(t.output)
	t.output = append(t.output, payload...)
	key, value, headers, valid := readPayload(t.output[start:])
	if !valid {
		return t.refuse(a, codeInvalidBuffer, "a record that it wrote was malformed")
	}

	result := t.answer(t.current)
	result.Key, result.Headers, result.Output = key, headers, []byte(to.Output)
	result.SetBytes(value)
	if to.Chosen && (topic != "" || len(result.Target) == 0) {
		result.Target = []byte(to.Topic)
	}
	if value != nil && in.frame.Records[t.current].Kind == abi.KindDocument {
		if doc, err := document.FromJSON(value); err == nil {
			result.Kind, result.Value = abi.KindDocument, doc
		}
	}
	// Headers and documents may take more room here than in the payload.
	if in.emitted += int64(max(0, len(key)+len(result.Value)+len(headers)-len(payload))); in.emitted > limit {
		return emitLimitError(limit)
	}
	a.result(len(payload))
	return nil
}
