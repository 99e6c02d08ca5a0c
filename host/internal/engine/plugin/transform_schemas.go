package plugin

import (
	"encoding/binary"
	"errors"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// Registry is a Schemas that also returns schemas in the registry's own form, which transforms need. No method waits:
// each returns nil and no error while the answer is still being fetched.
type Registry interface {
	// HasRegistry reports whether the other methods may be called.
	HasRegistry() bool
	ByID(id int32) (*sr.SubjectSchema, error)
	// ByVersion takes -1 for the latest.
	ByVersion(subject string, version int32) (*sr.SubjectSchema, error)
	// Register finds a schema under a subject, or else adds it if the plugin's config allows that.
	Register(subject string, schema sr.Schema, pluginConfig config.PluginConfig) (*sr.SubjectSchema, error)
}

// The error codes of registryModule.
const (
	codeNoRegistry    = -1
	codeRegistryError = -2
)

// maxNewSchemaSize bounds a schema that a transform registers.
const maxNewSchemaSize = 1 << 20

// ask puts a question to the schema registry. If it returns no schema, the host call is over: either with the returned
// error, or with an error code that ask has set.
func (t *transform) ask(a args, question func(Registry) (*sr.SubjectSchema, error)) (*sr.SubjectSchema, error) {
	in := t.in
	registry, _ := in.Version.loader.schemas.(Registry)
	if registry == nil || !registry.HasRegistry() {
		return nil, t.refuse(a, codeNoRegistry, "it asked for a schema, and the setting schema.registry.url is missing")
	}
	// Commands such as check and diff start every plugin, and must neither need the registry nor change it.
	if !in.called {
		return nil, errRetryLater
	}
	found, err := question(registry)
	switch {
	case err != nil:
		return nil, t.refuse(a, codeRegistryError, "%v", err)
	case found == nil:
		return nil, errRetryLater
	}
	return found, nil
}

func subjectOf(a args) (string, error) {
	subject, err := a.bytes(0)
	if len(subject) > maxSchemaRequestSize {
		return "", limitError("a subject may have %d bytes", maxSchemaRequestSize)
	}
	return string(subject), err
}

func (t *transform) schemaByID(a args, onlyLength bool) error {
	found, err := t.ask(a, func(r Registry) (*sr.SubjectSchema, error) { return r.ByID(int32(a.u32(0))) })
	if found == nil {
		return err
	}
	return t.giveSchema(a, 1, onlyLength, appendSchema(nil, found.Schema))
}

func (t *transform) schemaByVersion(a args, onlyLength bool) error {
	subject, err := subjectOf(a)
	if err != nil {
		return err
	}
	found, err := t.ask(a, func(r Registry) (*sr.SubjectSchema, error) { return r.ByVersion(subject, int32(a.u32(2))) })
	if found == nil {
		return err
	}
	answer := binary.AppendVarint(binary.AppendVarint(nil, int64(found.ID)), int64(found.Version))
	return t.giveSchema(a, 3, onlyLength, appendSchema(answer, found.Schema))
}

// giveSchema writes the answer, or its length, to the address in the parameter at.
func (t *transform) giveSchema(a args, at int, onlyLength bool, answer []byte) error {
	if onlyLength {
		err := a.store(at, field{4, int64(len(answer))})
		a.result(0)
		return err
	}
	buffer, err := a.bytes(at)
	if err != nil {
		return err
	}
	if len(buffer) < len(answer) {
		return t.refuse(a, codeRegistryError, "its buffer was too small for a schema")
	}
	a.result(copy(buffer, answer))
	return nil
}

func (t *transform) createSchema(a args) error {
	subject, subjectErr := subjectOf(a)
	definition, err := a.bytes(2)
	if err = errors.Join(subjectErr, err); err != nil {
		return err
	}
	if len(definition) > maxNewSchemaSize {
		return limitError("a schema to register may have %d bytes", maxNewSchemaSize)
	}
	schema, valid := readSchema(definition)
	if !valid {
		return t.refuse(a, codeRegistryError, "a schema that it registered was malformed")
	}
	created, err := t.ask(a, func(r Registry) (*sr.SubjectSchema, error) { return r.Register(subject, schema, t.in.setup.Config) })
	if created == nil {
		return err
	}
	err = a.store(4, field{4, int64(created.ID)})
	a.result(0)
	return err
}
