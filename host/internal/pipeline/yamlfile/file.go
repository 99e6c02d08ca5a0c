// Package yamlfile reads a YAML file, as people save it, into values that know
// their place. Asking a value for a type notes any mistake in the file's Report
// and returns the zero value, so a reader goes on and reports everything at once.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"go.yaml.in/yaml/v4"

	"github.com/wasmstreams/wasmstreams/host/internal/support/textfile"
)

// Limits on one file.
const (
	maxFileBytes = 4 << 20
	maxDepth     = 100
	// These two count after aliases and ${…} have been expanded.
	maxValues    = 500_000
	maxTextBytes = 16 << 20
)

// Options says how to read a file.
type Options struct {
	// Expand turns on ${NAME}, ${NAME:-default} and ${file:PATH} in values.
	Expand bool
	// Only, unless nil, is all that a ${…} may stand for. No variable or file is then read.
	Only References
}

// File is a parsed file, and the mistakes found in it so far.
type File struct {
	Report
	// Root is not set for an empty file.
	Root *Value
	// Unresolved says that a mistake was a ${…} that Options.Only lacks.
	Unresolved bool

	options           Options
	name, dir         string
	values, textBytes int
}

// Read parses the file at path. An error is Errors, and means that there is
// nothing to go on with; lesser mistakes wait in the File's Report.
func Read(path string, options Options) (*File, error) {
	data, err := readBounded(path)
	if err != nil {
		return nil, Errors{{Pos: Position{File: path}, Message: err.Error()}}
	}
	return Parse(path, data, options)
}

// Parse is Read for a file whose bytes are at hand.
func Parse(path string, data []byte, options Options) (*File, error) {
	f := &File{options: options, name: path}
	if fatal := f.parse(data); fatal != nil {
		return nil, Errors{*fatal}
	}
	return f, nil
}

// Scalar makes a value that did not come from the file, such as a default or a
// flag. A path in it is relative to dir.
func (f *File) Scalar(name, text string, pos Position, dir string) *Value {
	return &Value{Name: name, NamePos: pos, Pos: pos, file: f, kind: scalar, text: text, dir: dir}
}

// Dir is the absolute path of the file's folder.
func (f *File) Dir() string { return f.dir }

var errTooLarge = fmt.Errorf("the file is larger than the limit of %s", humanize.IBytes(maxFileBytes))

// readBounded's errors leave out the path.
func readBounded(path string) (data []byte, err error) {
	file, err := os.Open(path)
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	}
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("cannot read the file: %w", pathError.Err)
	}
	if len(data) > maxFileBytes {
		return nil, errTooLarge
	}
	return data, err
}

func (f *File) parse(data []byte) *Error {
	if len(data) > maxFileBytes {
		return f.errorAt(0, 0, "%v", errTooLarge)
	}
	dir, err := filepath.Abs(filepath.Dir(f.name))
	if err != nil {
		return f.errorAt(0, 0, "%v", err)
	}
	f.dir = dir
	text, err := textfile.Decode(data)
	if fault, ok := errors.AsType[*textfile.Error](err); ok {
		return f.errorAt(fault.Line, fault.Column, "%s", fault.Reason)
	}
	node, fatal := f.onlyDocument(text)
	if fatal != nil {
		return fatal
	}
	f.Root = &Value{Pos: f.position(1, 1), NamePos: f.position(1, 1), file: f, dir: dir}
	if node == nil {
		return nil
	}
	if fatal := f.checkSpaces(node); fatal != nil {
		return fatal
	}
	return f.fill(f.Root, node, 0)
}

// onlyDocument passes over empty documents, as after a closing ---.
func (f *File) onlyDocument(text []byte) (only *yaml.Node, fatal *Error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return only, nil
		} else if err != nil {
			return nil, f.explain(err, text)
		}
		for _, node := range document.Content {
			if node.Kind == yaml.ScalarNode && node.Value == "" {
				continue
			}
			if only != nil {
				return nil, f.errorAt(node.Line, node.Column, "a second YAML document begins here: remove the --- above it, or split the file")
			}
			only = node
		}
	}
}

func (f *File) position(line, column int) Position {
	return Position{File: f.name, Line: line, Column: column}
}

func (f *File) errorAt(line, column int, format string, args ...any) *Error {
	return &Error{Pos: f.position(line, column), Message: fmt.Sprintf(format, args...)}
}
