package plugin

import (
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

// SchemaFile returns the schema file that a config names, with its imports, as
// the plugin would get it. It returns nil if there is no such file.
func (v *Version) SchemaFile(pluginConfig config.PluginConfig) []byte {
	if _, named := pluginConfig.Text("schema"); !named || v.loader.schemas == nil {
		return nil
	}
	request, _ := document.Marshal(map[string]bool{"file": true}) // Such a map always encodes.
	answer, _ := v.loader.schemas.Lookup(request, pluginConfig)
	var refusal struct {
		Error string `cbor:"error"`
	}
	if document.Unmarshal(answer, &refusal) == nil && refusal.Error != "" {
		return nil
	}
	return answer
}
