// Package docs holds the README and the manual against the product. That each
// setting is in the manual is tested in host/internal/pipeline/config, beside their table.
package docs

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// page is a Markdown file. Its path is from the repository's root.
type page struct {
	path   string
	source []byte
	root   ast.Node
}

func parsePage(path, source string) page {
	parser := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser()
	return page{path, []byte(source), parser.Parse(text.NewReader([]byte(source)))}
}

func readPage(path string) (page, error) {
	source, err := os.ReadFile(filepath.Join(harness.Root(), path))
	return parsePage(path, string(source)), err
}

// filesEndingIn lists the repository's files, less what toolchains leave in it.
func filesEndingIn(t *testing.T, suffix string) (paths []string) {
	t.Helper()
	harness.Check(t, fs.WalkDir(os.DirFS(harness.Root()), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if name := entry.Name(); entry.IsDir() && (name == "target" || name == "node_modules" || path != "." && name[0] == '.') {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, suffix) {
			paths = append(paths, path)
		}
		return nil
	}))
	if len(paths) == 0 {
		t.Fatalf("no file ends in %s", suffix)
	}
	return paths
}

func allPages(t *testing.T) (pages []page) {
	t.Helper()
	for _, path := range filesEndingIn(t, ".md") {
		p, err := readPage(path)
		harness.Check(t, err)
		pages = append(pages, p)
	}
	return pages
}

// nodesOf returns the nodes of one type within root, in order.
func nodesOf[T ast.Node](root ast.Node) (nodes []T) {
	_ = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if match, ok := node.(T); ok && entering {
			nodes = append(nodes, match)
		}
		return ast.WalkContinue, nil
	})
	return nodes
}

// textOf returns what a heading or a code span says, without its markup.
func (p page) textOf(node ast.Node) string {
	var plain []byte
	for _, part := range nodesOf[*ast.Text](node) {
		plain = append(plain, part.Segment.Value(p.source)...)
	}
	return string(plain)
}

// block is a fenced block of code. Its place is PATH:LINE.
type block struct{ place, language, text string }

func (p page) blocks() (blocks []block) {
	for _, node := range nodesOf[*ast.FencedCodeBlock](p.root) {
		if lines := node.Lines(); lines.Len() > 0 {
			line := bytes.Count(p.source[:lines.At(0).Start], []byte("\n"))
			blocks = append(blocks, block{fmt.Sprint(p.path, ":", line), string(node.Language(p.source)), string(lines.Value(p.source))})
		}
	}
	return blocks
}

// expectComplaint shows that a check can fail.
func expectComplaint(t *testing.T, input string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%s\ngot %v, want a complaint with %q", input, err, want)
	}
}
