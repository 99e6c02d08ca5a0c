package plugin

import (
	"errors"

	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/internal/host"
	"github.com/wasmstreams/wasmstreams/plugins/sdk/go/value"
)

// ErrRetry says that the host is still asking the registry. Return it as the
// record's error, and the host hands the record over again later.
var ErrRetry = errors.New("the schema is still being fetched")

// SchemaQuery names a schema in one of four ways: by ID; by Subject, for its
// latest; by File, for the file that the plugin's config.schema names; or by
// File, Subject and Type, for that file's ID, after registering it if asked.
type SchemaQuery struct {
	ID       int32  `doc:"id,omitempty"`
	Subject  string `doc:"subject,omitempty"`
	File     bool   `doc:"file,omitempty"`
	Type     string `doc:"type,omitempty"`
	Register bool   `doc:"register,omitempty"`
}

// Schema is a schema from the registry or a file.
type Schema struct {
	// ID is zero for a file alone.
	ID   int32  `doc:"id"`
	Type string `doc:"type"`
	Text string `doc:"schema"`
	// References has each schema before those that use it.
	References []SchemaReference `doc:"references"`
}

// SchemaReference is a schema that another one uses.
type SchemaReference struct {
	Name string `doc:"name"`
	Text string `doc:"schema"`
}

// FindSchema asks the host for a schema. The error may be [ErrRetry].
func FindSchema(query SchemaQuery) (Schema, error) {
	request, err := value.Encode(query)
	if err != nil {
		return Schema{}, err
	}
	if query == (SchemaQuery{}) {
		// Zero is an ID like any other when nothing else is asked.
		if request, err = value.With(request, "id", 0); err != nil {
			return Schema{}, err
		}
	}
	answer, retry := host.Calls.Schema(request)
	if retry {
		return Schema{}, ErrRetry
	}
	if failure := answer.Get("error"); failure.Kind() == value.KindText {
		message, _ := failure.Text()
		return Schema{}, errors.New(message)
	}
	var schema Schema
	err = answer.Decode(&schema)
	return schema, err
}
