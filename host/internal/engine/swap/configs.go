package swap

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/yamlfile"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
)

// errUnfilled means that a config has a ${…} that this instance's file does not provide. The version is not to blame,
// since that file may be about to change.
var errUnfilled = errors.New("its config is ahead of this instance's file")

// templatePosition matches the file, line and column in an error about a config template. They are cut from the
// message, because they refer to one line of JSON that the caller has never seen.
var templatePosition = regexp.MustCompile(`(?m)^.*\(swapped config\):\d+:\d+: `)

// configs holds every config that a pipeline gives one plugin, with each ${…} expanded. Configs are published as
// templates, unexpanded, and each instance fills them in from its own file. So the plugins topic holds no secret, and
// cannot make an instance read one.
type configs struct {
	plugin config.PluginConfig
	// nodes holds the config of each processor that uses the plugin, by Node.ID.
	nodes map[string]config.PluginConfig
}

func configsOf(p config.Plugin, t *plan.Plan) configs {
	c := configs{p.Config, map[string]config.PluginConfig{}}
	for _, slot := range t.Slots {
		if slot.Plugin.Name == p.Name && slot == slot.Node.Processor {
			c.nodes[slot.Node.ID] = slot.Config
		}
	}
	return c
}

// code describes the plugin's module and configs, as a pipeline file gives them, in the form that is published.
func (c configs) code(p config.Plugin, digest string) code {
	nodes := map[string]string{}
	for node, own := range c.nodes {
		nodes[node] = templateOf(own)
	}
	return code{Digest: digest, Builtin: p.Builtin, Config: templateOf(c.plugin), Nodes: nodes}
}

func templateOf(c config.PluginConfig) string {
	text, _ := document.AppendJSON(nil, c.Template()) // A config was made from JSON.
	return string(text)
}

// sources lists the config that the deployment's file has for a node, or for the plugin itself if node is empty.
func (t *localPlugin) sources(node string) []config.PluginConfig {
	if node == "" {
		return []config.PluginConfig{t.configs.plugin}
	}
	return []config.PluginConfig{t.configs.nodes[node]}
}

// fill expands the config templates of c with this instance's values.
func (m *Manager) fill(t *localPlugin, c code) (filled configs, err error) {
	filled.nodes = map[string]config.PluginConfig{}
	if filled.plugin, err = m.fillTemplate(c.Config, t.sources("")); err != nil {
		return configs{}, err
	}
	for node, template := range c.Nodes {
		if filled.nodes[node], err = m.fillTemplate(template, t.sources(node)); err != nil {
			return configs{}, err
		}
	}
	return filled, nil
}

// fillTemplate expands one template. Relative paths in it start from the folder of the pipeline file.
func (m *Manager) fillTemplate(template string, sources []config.PluginConfig) (config.PluginConfig, error) {
	name := filepath.Join(filepath.Dir(m.Config.Path), "(swapped config)")
	filled, unfilled, err := config.ParsePluginTemplate(name, []byte(yamlfile.EscapeBreaks(template)), sources)
	if unfilled != nil {
		err = fmt.Errorf("%w: %s", errUnfilled, unfilled[0].Message)
	}
	return filled, err
}
