// Package docs holds the README and the manual against the product. That each
// setting is in the manual is tested in host/internal/pipeline/config, beside their table.
package docs

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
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

// manualPages are those for users: the README, the changelog and docs.
func manualPages(t *testing.T) []page {
	t.Helper()
	return slices.DeleteFunc(allPages(t), func(p page) bool {
		return strings.Contains(p.path, "/") && !strings.HasPrefix(p.path, "docs/")
	})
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

// block is a fenced block of code. Its place is PATH:LINE. It has a file if the
// sentence before it tells the reader to save it.
type block struct{ place, language, text, file string }

var saveAs = regexp.MustCompile("[Ss]ave\\s[^.]*\\sas\\s`([\\w./-]+)`:\n\n```\\w*\n$")

func (p page) blocks() (blocks []block) {
	for _, node := range nodesOf[*ast.FencedCodeBlock](p.root) {
		if lines := node.Lines(); lines.Len() > 0 {
			before := p.source[:lines.At(0).Start]
			b := block{
				place:    fmt.Sprint(p.path, ":", bytes.Count(before, []byte("\n"))),
				language: string(node.Language(p.source)),
				text:     string(lines.Value(p.source)),
			}
			if match := saveAs.FindSubmatch(before[max(0, len(before)-200):]); match != nil {
				b.file = string(match[1])
			}
			blocks = append(blocks, b)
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

// pagesToFollow are followed from top to bottom in an empty folder, as a reader
// would follow them. Their blocks mean:
//
//   - A block after a sentence such as "Save this as `NAME`:" is written to that file.
//   - An sh block is run, and must succeed unless it ends in "# exits 1". If it
//     begins with "# In a terminal of its own", it is left running.
//   - A text block is all that the sh block before it prints.
//   - A log block holds lines that a running terminal prints sooner or later.
//
// In what is printed, … stands for any text, and a line of only … for any lines.
var pagesToFollow = []string{
	"README.md", "docs/tutorial.md", "docs/cookbook.md", "docs/concepts.md", "docs/time.md", "docs/tables.md",
	"docs/changing.md", "docs/hot-swap.md", "docs/migration.md", "docs/scaling.md",
}
