package plan

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

const maxStages = 8

func (m Manifest) checkStages(stores int) error {
	if len(m.Stages) == 0 {
		return nil
	}
	if stores == 0 || len(m.From) == 0 || len(m.Stages) > maxStages {
		return fmt.Errorf("a processor with stages needs a store and a from, and may have %d of them", maxStages)
	}
	seen := map[string]bool{}
	for _, stage := range m.Stages {
		if !config.IsStageName(stage.Name) || seen[stage.Name] || len(stage.From) == 0 {
			return errors.New("each stage needs a from, and a name of its own in up to 32 small letters, other than rows")
		}
		seen[stage.Name] = true
	}
	return nil
}

// AddStages adds to c the stages that its processors' manifests ask for. Build needs their manifests too.
func AddStages(c *config.Config, manifests Manifests) error {
	var errs []error
	for _, p := range c.Processors {
		if m := manifests[newNode(Processor, p.Name, p.OnError).ID]; len(m.Stages) > 0 && p.Stage == "" {
			errs = append(errs, c.AddStages(p.Name, m.Stages, m.From))
		}
	}
	return config.Join(errs...)
}

// checkStages refuses a swap to a version whose manifest asks for other stages than the running plan has.
func (b *builder) checkStages() {
	for _, node := range b.nodes {
		has, wants := b.processors[node].Stages, node.Manifest.Stages
		if len(has)+len(wants) > 0 && !reflect.DeepEqual(has, wants) {
			b.report.Addf(node.Processor.Plugin.Pos, "%s cannot have the stages that its plugin asks for; after a change to them, deploy the pipeline's file", node.Label)
		}
	}
}

// isStage reports whether the node is a stage: one that was added for a manifest or a sink, and is not in the file.
func (n *Node) isStage() bool { return n.Processor != nil && n.Processor.Stage != "" }
