package swap

import (
	"context"
	"fmt"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/change"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/yamlfile"
	"github.com/wasmstreams/wasmstreams/host/internal/support/script"
	"github.com/wasmstreams/wasmstreams/host/internal/tools/toolchain"
)

// jq is the name of both the built-in plugin and its language.
const jq = "jq"

// NodeCode is the jq program or the script that a node runs.
type NodeCode struct {
	Language string `json:"language"`
	// Text has each ${…} as it was written.
	Text   string `json:"text"`
	Plugin string `json:"plugin"`
	// File is where the text is written, from the pipeline's folder.
	File string `json:"file"`
	// Base identifies the deployment and the plugin version that Text was read from. An edit must send it back, so that
	// a change in between is detected.
	Base string `json:"base"`
	// Nodes has the ID of each node that an edit changes.
	Nodes []string `json:"nodes"`
}

// Edit is a node's code with a new text. It goes live as a swap of the node's plugin.
type Edit struct {
	Plugin    string
	Candidate Candidate
	Base      string

	m    *Manager
	t    *localPlugin
	old  NodeCode
	text string
	// code is the plugin's module and configs with the edit applied.
	code code
}

// EditPreview is what an edit would do to the application.
type EditPreview struct {
	Changes bool             `json:"changes"`
	Nodes   []NodeChange     `json:"nodes"`
	State   []change.Verdict `json:"state"`
	// Refusal says why the edit could not go live, or is empty.
	Refusal string `json:"refusal,omitempty"`
}

// ConfigOf returns the config that a slot runs with, and the version of its plugin.
func (m *Manager) ConfigOf(slot *plan.Slot) (config.PluginConfig, int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	t, own := m.plugins[slot.Plugin.Name], slot.Config
	if swapped, found := t.live.NodeConfigs[slot.Node.ID]; found && slot == slot.Node.Processor {
		own = swapped
	}
	return own.Over(t.live.Plugin.Config), t.running.Sequence
}

// Redact hides secrets in text: wherever the value of a ${…} from a plugin's config appears, it puts the ${…} back.
func (f *Fleet) Redact(text string) string { return f.cfg.Loader.Redact(text) }

// Language returns the language of the node's code, or "" if the node has no code that can be edited.
func (m *Manager) Language(node *plan.Node) string {
	if node.Processor == nil {
		return ""
	}
	m.mu.Lock()
	live := m.plugins[node.Processor.Plugin.Name].live
	m.mu.Unlock()
	if live.Plugin.Builtin == jq {
		return jq
	}
	if bundle, _ := script.Read(live.Wasm); bundle != nil {
		return toolchain.Language(bundle.File)
	}
	return ""
}

func (m *Manager) editBase(head *version) string {
	return fmt.Sprintf("%d-%d-%.8s", m.Sequence(), head.Sequence, head.Code.fingerprint())
}

func errChanged() error {
	return refuse(Conflict, "the pipeline has changed since the code was read, so the edit was not applied; read the code again, and repeat the edit on that")
}

// Code returns the fleet's version of the node's code.
func (m *Manager) Code(ctx context.Context, node *plan.Node) (NodeCode, error) {
	source, err := m.readCode(ctx, node)
	return source.NodeCode, err
}

// codeSource is a NodeCode with what it was read from.
type codeSource struct {
	NodeCode
	t    *localPlugin
	head *version
	// script is nil for jq. In that case holder is the ID of the node whose config has the program, or is empty if the
	// plugin's config has it.
	script *script.Bundle
	holder string
}

func (m *Manager) readCode(ctx context.Context, node *plan.Node) (s codeSource, err error) {
	uneditable := refuse(Unfit, "%s runs neither a jq program nor a script, so it has no code to edit", node.Label)
	if node.Processor == nil {
		return s, uneditable
	}
	s.Plugin = node.Processor.Plugin.Name
	if s.t, s.head, err = m.latest(ctx, s.Plugin); err != nil {
		return s, err
	}
	s.Base = m.editBase(s.head)
	c := s.head.Code
	changes := func(*plan.Node) bool { return true }
	if c.Builtin == jq {
		s.Language, s.File, s.holder = jq, m.pipelineFile(), c.programHolder(node.ID)
		s.Text = c.program(s.holder)
		changes = func(other *plan.Node) bool { return c.programHolder(other.ID) == s.holder }
	} else {
		wasm, err := m.module(ctx, s.t, c)
		if err != nil {
			return s, err
		}
		if s.script, _ = script.Read(wasm); s.script == nil || s.script.File == "" {
			return s, uneditable
		}
		s.Language, s.Text = toolchain.Language(s.script.File), string(s.script.Text)
		s.File = m.scriptFile(s.Plugin, s.script.File)
	}
	listed := map[*plan.Node]bool{}
	for _, slot := range m.Plan.Slots {
		if slot.Plugin.Name == s.Plugin && !listed[slot.Node] && changes(slot.Node) {
			s.Nodes, listed[slot.Node] = append(s.Nodes, slot.Node.ID), true
		}
	}
	return s, nil
}

// template returns a node's config, or the plugin's if node is empty, with each ${…} unexpanded.
func (c code) template(node string) config.PluginConfig {
	text := c.Config
	if node != "" {
		text = c.Nodes[node]
	}
	parsed, _ := config.ParsePluginConfig("config", []byte(yamlfile.EscapeBreaks(text))) // A template was made from a config.
	return parsed
}

func (c code) program(node string) string {
	text, _ := c.template(node).Text(config.ProgramField)
	return text
}

func (c code) programHolder(node string) string {
	if c.program(node) == "" {
		return ""
	}
	return node
}

// Edit prepares an edit of the node's code, without applying it. It refuses unless base is the current NodeCode.Base.
func (m *Manager) Edit(ctx context.Context, node *plan.Node, text, base string) (*Edit, error) {
	s, err := m.readCode(ctx, node)
	if err != nil {
		return nil, err
	}
	if base != s.Base {
		return nil, errChanged()
	}
	e := &Edit{Plugin: s.Plugin, Base: base, m: m, t: s.t, old: s.NodeCode, text: text}
	if s.script == nil {
		e.Candidate, err = withProgram(s.head.Code, s.holder, text)
	} else {
		e.Candidate.Module, err = toolchain.EditScript(*s.script, text, m.ownFiles().Plugins[s.Plugin].Source)
	}
	if err != nil {
		return nil, refuse(Unfit, "%v", err)
	}
	e.code, err = m.amend(s.t, s.head.Code, e.Candidate)
	return e, err
}

func withProgram(c code, node, program string) (Candidate, error) {
	field, err := config.ParsePluginConfig("program", []byte(config.ProgramField+": "+yamlfile.Quote(program)))
	return Candidate{Node: node, Config: []byte(yamlfile.EscapeBreaks(templateOf(field.Over(c.template(node)))))}, err
}

// Preview compiles the edited code, and checks it against the application's state. It changes nothing.
func (e *Edit) Preview(ctx context.Context) (EditPreview, error) {
	compiled, err := e.m.examine(ctx, e.t, e.code, e.Candidate.Module)
	if err != nil {
		return EditPreview{}, err
	}
	defer e.m.closeAll(compiled)
	review, err := e.m.review(ctx, e.t, compiled)
	if err != nil {
		return EditPreview{}, err
	}
	preview := EditPreview{Changes: e.text != e.old.Text, Nodes: []NodeChange{}, State: append([]change.Verdict{}, review.Verdicts...)}
	if refusal := review.AsSwap(); refusal != nil {
		preview.Refusal = refusal.Error()
	}
	for i := 0; preview.Changes && i < len(e.old.Nodes); i++ {
		preview.Nodes = append(preview.Nodes, NodeChange{Node: e.old.Nodes[i], Change: "changed"})
	}
	return preview, nil
}
