package docs

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark/ast"

	"github.com/wasmstreams/wasmstreams/tests/harness"
)

var notInAnchors = regexp.MustCompile(`[^\pL\pN _-]`)

// hasAnchor names headings as GitHub does.
func (p page) hasAnchor(anchor string) bool {
	seen := map[string]int{}
	for _, heading := range nodesOf[*ast.Heading](p.root) {
		name := strings.ReplaceAll(notInAnchors.ReplaceAllString(strings.ToLower(p.textOf(heading)), ""), " ", "-")
		if repeats := seen[name]; repeats == 0 && anchor == name || repeats > 0 && anchor == fmt.Sprint(name, "-", repeats) {
			return true
		}
		seen[name]++
	}
	return false
}

func (p page) follow(link string) error {
	address, err := url.Parse(link)
	if err != nil || address.IsAbs() {
		return err
	}
	target := p
	if address.Path != "" {
		file := path.Join(path.Dir(p.path), address.Path)
		if _, err := os.Stat(filepath.Join(harness.Root(), file)); err != nil || !filepath.IsLocal(file) {
			return errors.New("there is no such file")
		}
		if address.Fragment == "" {
			return nil
		}
		if target, err = readPage(file); err != nil {
			return err
		}
	}
	if !target.hasAnchor(address.Fragment) {
		return errors.New("there is no such heading")
	}
	return nil
}

func (p page) checkLinks() (faults error) {
	var links []string
	for _, link := range nodesOf[*ast.Link](p.root) {
		links = append(links, string(link.Destination))
	}
	for _, image := range nodesOf[*ast.Image](p.root) {
		links = append(links, string(image.Destination))
	}
	for _, link := range links {
		if err := p.follow(link); err != nil {
			faults = errors.Join(faults, fmt.Errorf("%s links to %s: %w", p.path, link, err))
		}
	}
	return faults
}

func TestRelativeLinksResolve(t *testing.T) {
	for _, p := range allPages(t) {
		if err := p.checkLinks(); err != nil {
			t.Error(err)
		}
	}
}

func TestPagesThatTheCodeNamesExist(t *testing.T) {
	mention := regexp.MustCompile(`\b(docs|abi)/[\w-]+\.md(#[\w-]+)?`)
	for _, file := range filesEndingIn(t, ".go") {
		if strings.HasSuffix(file, "_test.go") {
			continue
		}
		for _, link := range mention.FindAllString(harness.ReadFile(t, harness.Root(), file), -1) {
			if err := parsePage("README.md", "").follow(link); err != nil {
				t.Errorf("%s names %s: %v", file, link, err)
			}
		}
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	for source, want := range map[string]string{
		"[a](absent.md)":                   "no such file",
		"![a](absent.png)":                 "no such file",
		"[a](../..)":                       "no such file",
		"| a |\n|---|\n| [a](absent.md) |": "no such file",
		"[a](../README.md#absent)":         "no such heading",
		"# One\n[a](#one-1)":               "no such heading",
		"```sh\n# One\n```\n[a](#one)":     "no such heading",
	} {
		expectComplaint(t, source, parsePage("docs/page.md", source).checkLinks(), want)
	}
}
