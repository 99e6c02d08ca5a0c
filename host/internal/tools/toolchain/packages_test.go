package toolchain

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// bundleFiles bundles the folder app, which has private files in it and beside it. Content that starts with "-> " makes a link.
func bundleFiles(t *testing.T, files map[string]string) (hasPrivate bool, err error) {
	t.Helper()
	const private = "a-private-word"
	dir := t.TempDir()
	files["../private/token.txt"], files["token.json"], files["settings.py"] = private, `"`+private+`"`, "# "+private
	for name, content := range files {
		name = filepath.Join(dir, "app", name)
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			err = os.Symlink(target, name)
		} else {
			err = os.WriteFile(name, []byte(content), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	bundle, err := Bundle(filepath.Join(dir, "app"))
	return bytes.Contains(bundle.Code, []byte(private)), err
}

const (
	importsPad       = `import pad from "pad"; export function process(record, ctx) { ctx.emit({value: pad}) }`
	pythonImportsPad = "import pad\ndef process(record, ctx): pass"
	padIndex         = "node_modules/pad/index.js"
)

func TestAPackageCannotBringInOtherFiles(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"as text":           {padIndex: `import t from "../../../private/token.txt" with {type: "text"}; export default t`},
		"beside the script": {padIndex: `module.exports = require("../../token.json")`},
		"with a query":      {padIndex: `module.exports = require("../../token.json?/node_modules/pad")`},
		"by a pattern":      {padIndex: `module.exports = (name) => require("../../../private/" + name + ".txt")`},
		"by a link":         {padIndex: `module.exports = require("./a.json")`, "node_modules/pad/a.json": "-> ../../token.json"},
		"by a matched link": {padIndex: `module.exports = (name) => require("./" + name + ".json")`, "node_modules/pad/a.json": "-> ../../token.json"},
		"by a linked name":  {padIndex: `module.exports = require("x/token.txt")`, "node_modules/pad/node_modules/x": "-> ../../../../private"},
		"as its main file":  {"node_modules/pad/package.json": `{"main": "../../token.json"}`},
		"by a browser map":  {padIndex: `module.exports = require("fs")`, "node_modules/pad/package.json": `{"browser": {"fs": "../../token.json"}}`},
		"from a cache":      {padIndex: `module.exports = require("../.cache/a.json")`, "node_modules/.cache/a.json": "1"},
	} {
		files["main.js"] = importsPad
		if _, err := bundleFiles(t, files); err == nil || !strings.Contains(err.Error(), "only their own files") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestUsualLayoutsOfPackagesAreBundled(t *testing.T) {
	const stored = "node_modules/.pnpm/pad@1/node_modules/"
	for name, files := range map[string]map[string]string{
		"a dependency": {padIndex: `module.exports = require("@a/b/c")`, "node_modules/@a/b/c.js": `module.exports = require("./d.json")`, "node_modules/@a/b/d.json": "1"},
		"a pattern":    {padIndex: `module.exports = (name) => require("./" + name + ".json")`, "node_modules/pad/a.json": "1"},
		"a left-out module": {
			padIndex: `module.exports = [require("fs"), require("./node.js")]`, "node_modules/pad/node.js": "",
			"node_modules/pad/package.json": `{"browser": {"fs": false, "./node.js": false}}`,
		},
		"pnpm": {
			"node_modules/pad": "-> .pnpm/pad@1/node_modules/pad", stored + "pad/index.js": `module.exports = require("b")`,
			stored + "b": "-> ../../b@1/node_modules/b", "node_modules/.pnpm/b@1/node_modules/b/index.js": "module.exports = 1",
		},
		"a workspace": {padIndex: `module.exports = require("mine")`, "node_modules/mine": "-> ../../mine", "../mine/index.js": "module.exports = 1"},
		"the user's own imports": {
			"main.js":      `import t from "../private/token.txt" with {type: "text"}; export function process(r) { r.f(t, require("./rules/" + r.key + ".json")) }`,
			"rules/a.json": "1",
		},
	} {
		if files["main.js"] == "" {
			files["main.js"] = importsPad
		}
		if _, err := bundleFiles(t, files); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAPythonPackageCannotBringInOtherFiles(t *testing.T) {
	for name, files := range map[string]map[string]string{
		"a linked file":   {"main.py": pythonImportsPad, "packages/pad/__init__.py": "", "packages/pad/data.txt": "-> ../../../private/token.txt"},
		"a linked folder": {"main.py": pythonImportsPad, "packages/pad": "-> ../../private"},
		"by its full name": {
			"main.py": "import packages.pad\n" + pythonImportsPad, "packages/pad/__init__.py": "", "packages/pad/a.py": "-> ../../settings.py",
		},
	} {
		if _, err := bundleFiles(t, files); err == nil || !strings.Contains(err.Error(), "only their own files") {
			t.Errorf("%s: got %v", name, err)
		}
	}
	for main, want := range map[string]bool{pythonImportsPad: false, "import pad\nimport settings\n" + pythonImportsPad: true} {
		got, err := bundleFiles(t, map[string]string{"main.py": main, "packages/pad.py": "import settings"})
		if got != want || err != nil {
			t.Errorf("%q: the bundle has settings.py: %t, %v", main, got, err)
		}
	}
}
