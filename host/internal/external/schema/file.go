package schema

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/support/textfile"
)

const maxFileSize = 4 << 20

// files reads each schema file once, so that all instances of a plugin see the same text.
type files struct {
	mu     sync.Mutex
	byPath map[string]*file
}

type file struct {
	source
	// imported has each file before those that import it.
	imported []source
}

type source struct {
	name, text string
	// imports names those that were found.
	imports []string
}

// named returns the file that a plugin's config names.
func (f *files) named(pluginConfig config.PluginConfig) (*file, error) {
	path, ok := pluginConfig.Path("schema")
	if !ok {
		return nil, errors.New("expected the path of a schema file")
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if known := f.byPath[path]; known != nil {
		return known, nil
	}
	loaded, err := load(path)
	if err != nil {
		return nil, err
	}
	if f.byPath == nil {
		f.byPath = map[string]*file{}
	}
	f.byPath[path] = loaded
	return loaded, nil
}

// CheckUploaded refuses a config from a caller of the API that would hand a plugin
// any file of the host's. It may name the file that original does, or a schema
// below the pipeline's folder.
func CheckUploaded(uploaded, original config.PluginConfig) error {
	path, _ := uploaded.Text("schema")
	if same, _ := original.Text("schema"); path == "" || path == same {
		return nil
	}
	if !filepath.IsLocal(path) || !slices.ContainsFunc([]string{".avsc", ".proto", ".schema.json"}, func(end string) bool { return strings.HasSuffix(path, end) }) {
		return fmt.Errorf("schema: %q is not an .avsc, .proto or .schema.json file below the pipeline's folder; only the pipeline's file can name another", path)
	}
	return nil
}

func load(path string) (*file, error) {
	text, err := read(os.Stat, os.Open, path)
	if err != nil {
		return nil, err
	}
	loaded := &file{source: source{name: filepath.Base(path), text: text}}
	if len(imports(text)) == 0 {
		return loaded, nil
	}
	// A Root keeps imports, and the links among them, below the folder.
	folder, err := os.OpenRoot(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return loaded, loaded.addImports(folder, &loaded.source, map[string]bool{})
}

// addImports passes over a file that is absent: the plugin may have it built
// in, and else it can say on which line the import stands.
func (f *file) addImports(folder *os.Root, of *source, seen map[string]bool) error {
	for _, name := range imports(of.text) {
		if strings.HasPrefix(name, "google/protobuf/") {
			continue
		}
		if !fs.ValidPath(name) || !strings.HasSuffix(name, ".proto") {
			return fmt.Errorf("%s imports %q, which is not a .proto file below the folder of %s", of.name, name, f.name)
		}
		if !seen[name] {
			text, err := read(folder.Stat, folder.Open, name)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			} else if err != nil {
				return fmt.Errorf("%s imports %q: %w", of.name, name, err)
			}
			seen[name] = true
			if len(seen) > maxReferences {
				return fmt.Errorf("%s imports more than %d files", f.name, maxReferences)
			}
			imported := source{name: name, text: text}
			if err := f.addImports(folder, &imported, seen); err != nil {
				return err
			}
			f.imported = append(f.imported, imported)
		}
		of.imports = append(of.imports, name)
	}
	return nil
}

func read(stat func(string) (fs.FileInfo, error), open func(string) (*os.File, error), path string) (string, error) {
	// Opening a pipe would block the plugin.
	if info, err := stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxFileSize) {
		return "", fmt.Errorf("%s is not a file of at most %d MiB", path, maxFileSize>>20)
	}
	opened, err := open(path)
	if err != nil {
		return "", err
	}
	defer opened.Close()
	text, err := io.ReadAll(textfile.NewReader(opened))
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	return string(text), nil
}

const (
	comment = `//[^\n]*|/\*(?:[^*]|\*+[^*/])*\*+/`
	gap     = `(?:\s|//[^\n]*\n|/\*(?:[^*]|\*+[^*/])*\*+/)*`
	quoted  = `"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'`
)

// Comments and strings are matched too, so that what they hold is passed over.
var importStatement = regexp.MustCompile(comment + `|` + quoted + `|\bimport\b` + gap + `(?:(?:public|weak)` + gap + `)?(` + quoted + `)`)

// imports lists the files that .proto text imports. JSON has none.
func imports(text string) (names []string) {
	for _, match := range importStatement.FindAllStringSubmatch(text, -1) {
		if name := match[1]; name != "" {
			names = append(names, name[1:len(name)-1])
		}
	}
	return names
}

func (f *file) kind() sr.SchemaType {
	switch filepath.Ext(f.name) {
	case ".proto":
		return sr.TypeProtobuf
	case ".json":
		return sr.TypeJSON
	}
	return sr.TypeAvro
}

func (f *file) answer(id *int, kind sr.SchemaType) answer {
	found := answer{ID: id, Type: kind.String(), Schema: f.text}
	for _, imported := range f.imported {
		found.References = append(found.References, reference{imported.name, imported.text})
	}
	return found
}
