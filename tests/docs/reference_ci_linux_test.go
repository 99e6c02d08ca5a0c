//go:build ci

package docs

import (
	"strings"
	"testing"
)

func TestExamplesOfTheAPIAndOfMonitoring(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	r.try("wasmstreams init shop; cd shop\n")
	api := blocksIn(t, "docs/api.md", "sh")
	r.try(api[0].text)
	r.waitFor("wasmstreams get http://127.0.0.1:8484 totals US && curl --fail http://127.0.0.1:8484/readyz")
	var printed string
	for _, b := range append(api[1:], blocksIn(t, "docs/monitoring.md", "sh")...) {
		printed += r.try(b.text)
	}
	expectText(t, printed, `"key":"US"`, `"state":"running"`, "wasmstreams_ready 1")
}

func TestExamplesOfPlugins(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	var printed string
	for _, b := range blocksIn(t, "docs/plugins.md", "sh") {
		printed += r.try(b.text)
	}
	expectText(t, printed, `"topic":"output"`, " passed", "processor")
}

func TestExamplesOfPython(t *testing.T) {
	t.Parallel()
	r := newReader(t)
	tryCountingScript(r, "docs/python.md", "python", "count.py", "count.py:")
	for _, b := range blocksIn(t, "docs/python.md", "sh") {
		r.try(strings.Replace(b.text, "pip ", `"$CI_TOOLS/python/bin/python" -m pip `, 1))
	}
	r.try("sed -i '1i import dateutil.parser' count.py\n")
	expectText(t, r.try("wasmstreams test pipeline.test.yaml\n"), "1 passed")

	r.try("sed -i '1i import json\\nimport re\\nimport socket' counter/main.py\n")
	refused := r.run("wasmstreams check counter/pipeline.yaml\n")
	refused.ExpectExit(2, strings.TrimSpace(blocksIn(t, "docs/python.md", "text")[0].text))
}
