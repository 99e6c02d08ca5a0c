// Package scaffold writes new plugins and starter projects.
//
// A plugin is these folders laid over each other, so a new language is a new
// folder under templates, with an SDK of the same name:
//
//	plugins/sdk/LANG       copied to sdk/
//	projects/common
//	projects/ROLE          a pipeline that says what the plugin must do
//	templates/LANG/common
//	templates/LANG/ROLE
//
// A file that ends in .tmpl loses that ending, and may use {{.Name}}: the
// folder's name, fit for a package or an application id.
package scaffold

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/plugins/sdk"
)

//go:embed all:projects all:templates
var embedded embed.FS

// Roles lists what a new plugin can be.
var Roles = []abi.Role{abi.RoleProcessor, abi.RoleDeserializer, abi.RoleSerializer, abi.RoleHandler}

// Languages lists what a new plugin can be written in.
func Languages() (names []string) {
	entries, _ := embedded.ReadDir("templates")
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// layer is a folder of files, and where they go in the new project.
type layer struct {
	files    fs.FS
	from, to string
}

// sdkOf returns the folder of a language's SDK. JavaScript has TypeScript's declarations.
func sdkOf(language string) string {
	if language == "javascript" {
		return "typescript"
	}
	return language
}

// Plugin writes a working plugin into dir, with its SDK and a pipeline that runs it.
func Plugin(dir, language string, role abi.Role) error {
	layers := []layer{{sdk.Files, sdkOf(language), "sdk"}}
	if language == "cpp" || language == "zig" { // Their SDKs build on that of C.
		layers = append(layers, layer{sdk.Files, "c", "sdk"})
	}
	return write(dir, append(layers,
		layer{embedded, "projects/common", ""},
		layer{embedded, path.Join("projects", string(role)), ""},
		layer{embedded, path.Join("templates", language, "common"), ""},
		layer{embedded, path.Join("templates", language, string(role)), ""})...)
}

// Starter writes a project into dir that needs only built-in plugins.
func Starter(dir string) error {
	return write(dir, layer{embedded, "projects/common", ""}, layer{embedded, "projects/starter", ""})
}

// write changes nothing if any of the files exists.
func write(dir string, layers ...layer) error {
	name, err := projectName(dir)
	if err != nil {
		return err
	}
	files := map[string][]byte{}
	for _, l := range layers {
		if err := l.addTo(files, dir, name); err != nil {
			return err
		}
	}
	// A repository that has its own is no obstacle.
	if ignore := filepath.Join(dir, ".gitignore"); exists(ignore) {
		delete(files, ignore)
	}
	paths := slices.Sorted(maps.Keys(files))
	if i := slices.IndexFunc(paths, exists); i >= 0 {
		return fmt.Errorf("%s exists, so nothing was written: choose another folder", paths[i])
	}
	for _, path := range paths {
		if err := create(path, files[path]); err != nil {
			return err
		}
	}
	return nil
}

func (l layer) addTo(files map[string][]byte, dir, name string) error {
	return fs.WalkDir(l.files, l.from, func(source string, entry fs.DirEntry, err error) error {
		if errors.Is(err, fs.ErrNotExist) && path.Base(l.from) == "common" {
			return nil
		}
		// The Go SDK's own tests need this repository.
		if err != nil || entry.IsDir() || strings.HasSuffix(source, "_test.go") {
			return err
		}
		content, err := fs.ReadFile(l.files, source)
		target, isTemplate := strings.CutSuffix(strings.TrimPrefix(source, l.from), ".tmpl")
		if isTemplate {
			content = bytes.ReplaceAll(content, []byte("{{.Name}}"), []byte(name))
		}
		files[filepath.Join(dir, l.to, target)] = content
		return err
	})
}

var unfitForName = regexp.MustCompile(`[^a-z0-9]+`)

// projectName always ends in a suffix, which keeps it clear of the words that
// YAML, Cargo and Go reserve.
func projectName(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	name := unfitForName.ReplaceAllString(strings.ToLower(filepath.Base(dir)), "-")
	name = strings.TrimRight(strings.TrimLeft(name, "-0123456789"), "-")
	if name == "" {
		name = "my"
	}
	return name + "-app", err
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func create(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}
