package yamlfile

import (
	"regexp"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// Text pasted from a page or a chat has characters that look like a space, or
// like nothing, and are letters to YAML.
const oddSpace = `([\x{a0}\x{2000}-\x{200b}\x{202f}\x{205f}\x{2060}\x{3000}])`

// spaceForSyntax finds one that stands where YAML needs a real space. Within a
// value, as in a thousands separator, it may be meant.
var spaceForSyntax = regexp.MustCompile(`(?m)(?:^[ -]*|: *|[,\[\]{}] *)` + oddSpace + `|` + oddSpace + `(?:[:#]| *$)`)

// findOddSpace returns the character and its offset, or -1.
func findOddSpace(text []byte) (space rune, at int) {
	match := spaceForSyntax.FindSubmatchIndex(text)
	if match == nil {
		return 0, -1
	}
	at = max(match[2], match[4])
	space, _ = utf8.DecodeRune(text[at:])
	return space, at
}

func (f *File) oddSpaceError(line, column int, space rune) *Error {
	name := "an unusual space"
	if space == '\u00a0' {
		name = "a no-break space"
	}
	return f.errorAt(line, column, "%s (%U), as pasted from a web page, is not a space to YAML: type a plain one, or quote a value that needs it", name, space)
}

// checkSpaces catches those that leave the file valid, with another meaning.
func (f *File) checkSpaces(node *yaml.Node) *Error {
	if node.Kind == yaml.ScalarNode && node.Style == 0 {
		if space, at := findOddSpace([]byte(node.Value)); at >= 0 {
			return f.oddSpaceError(node.Line, node.Column+utf8.RuneCountInString(node.Value[:at]), space)
		}
	}
	for _, child := range node.Content {
		if fatal := f.checkSpaces(child); fatal != nil {
			return fatal
		}
	}
	return nil
}
