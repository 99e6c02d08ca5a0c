package plugin

import (
	"errors"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

// Schemas answers schema_get. It is called from many goroutines, and never waits.
type Schemas interface {
	// Lookup answers a request document from a plugin with that config. It returns false while the answer is still
	// being fetched. It does not keep request.
	Lookup(request []byte, pluginConfig config.PluginConfig) (answer []byte, ready bool)
}

const maxSchemaRequestSize = 4096

func (in *Instance) schemaGet(a args) error {
	request, err := a.bytes(0)
	if err != nil {
		return err
	}
	buffer, err := a.bytes(2)
	if err != nil {
		return err
	}
	schemas := in.Version.loader.schemas
	switch {
	case len(request) > maxSchemaRequestSize:
		return limitError("a schema request may have %d bytes", maxSchemaRequestSize)
	case schemas == nil:
		return errors.New("schemas are not available to this command")
	}

	answer, ready := schemas.Lookup(request, in.setup.Config)
	if !ready {
		if !in.starting && in.retryAt < 0 {
			in.retryAt = in.cursor()
		}
		a.result(abi.Retry)
		return nil
	}
	if len(answer) <= len(buffer) {
		copy(buffer, answer)
	}
	a.result(len(answer))
	return nil
}
