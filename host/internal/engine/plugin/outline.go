package plugin

import (
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
)

// Outline describes p as these instances run it. A slot with no instance gets an empty plan.Code.
func (s Set) Outline(p *plan.Plan) *plan.Outline {
	return p.Outline(func(slot *plan.Slot) plan.Code {
		in := s[slot.ID]
		if in == nil {
			return plan.Code{}
		}
		return plan.Code{
			Builtin: in.Version.Plugin.Builtin, Digest: in.Version.Digest,
			Config: in.setup.Config.Template(), Filled: in.setup.Config.Document(), Manifest: in.Manifest, Redact: in.Redact,
		}
	})
}

// Outline starts every slot of p once, and describes p as these versions would run it.
func (v Versions) Outline(p *plan.Plan) (*plan.Outline, error) {
	set, err := v.StartSlots(p, p.Slots)
	if err != nil {
		return nil, err
	}
	defer set.Close()
	return set.Outline(p), nil
}
