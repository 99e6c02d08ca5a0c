// Package engines embeds the modules that run scripts.
package engines

import (
	"compress/gzip"
	"embed"
	"fmt"
	"io"
)

//go:embed modules
var modules embed.FS

// Module unpacks the engine of that name.
func Module(name string) ([]byte, error) {
	file, err := modules.Open("modules/" + name + ".wasm.gz")
	if err != nil {
		return nil, fmt.Errorf("the script needs the engine %.40q, which this release lacks; upgrade wasmstreams", name)
	}
	defer file.Close()
	unpacked, err := gzip.NewReader(file)
	if err != nil {
		return nil, err
	}
	return io.ReadAll(unpacked)
}
