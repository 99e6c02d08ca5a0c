package yamlfile

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/wasmstreams/wasmstreams/host/internal/support/textfile"
)

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

var errReference = errors.New("has a malformed reference: write ${NAME}, ${NAME:-default} or ${file:PATH}, or $${ for a plain ${")

// expand runs when a value is first read, so that a value which a flag replaces,
// or which only holds an anchor, needs no variables.
func (v *Value) expand() {
	if v.expanded || v.failed || !v.file.options.Expand {
		return
	}
	v.expanded = true
	if strings.Contains(v.text, "${") {
		v.written = v.text
	}
	text, err := v.expandText(v.text, 0)
	switch {
	case err != nil:
		v.Errorf("%v", err)
	case !utf8.ValidString(text):
		v.Errorf("is not valid UTF-8: check the variables and flags that it comes from")
	default:
		v.text = text
	}
}

// expandText never scans what it has put in, so a secret may hold anything.
func (v *Value) expandText(text string, depth int) (string, error) {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "${")
		out.WriteString(before)
		if !found {
			return out.String(), nil
		}
		if strings.HasSuffix(before, "$") {
			out.WriteByte('{')
			text = after
			continue
		}
		end := closingBrace(after)
		if end < 0 || depth > maxDepth {
			return "", errReference
		}
		replacement, err := v.lookUp(after[:end], depth)
		if err != nil {
			return "", err
		}
		v.file.textBytes += len(replacement)
		if v.file.textBytes > maxTextBytes {
			return "", fmt.Errorf("takes the file past the limit of %s of text: refer to less", humanize.IBytes(maxTextBytes))
		}
		out.WriteString(replacement)
		text = after[end+1:]
	}
}

func closingBrace(text string) int {
	open := 1
	for i, c := range []byte(text) {
		switch c {
		case '{':
			open++
		case '}':
			open--
			if open == 0 {
				return i
			}
		}
	}
	return -1
}

func (v *Value) resolveReference(reference string, depth int) (string, error) {
	if path, ok := strings.CutPrefix(reference, "file:"); ok {
		path, err := v.expandText(path, depth+1)
		if err != nil {
			return "", err
		}
		// What a file holds is most likely a secret, whichever field it lands in.
		v.secret = true
		text, err := readReferencedFile(v.resolve(path))
		return v.substitute("${file:…}", text), err
	}
	name, fallback, hasFallback := strings.Cut(reference, ":-")
	if !variableName.MatchString(name) {
		return "", errReference
	}
	value, set := os.LookupEnv(name)
	switch {
	case value == "" && hasFallback:
		return v.expandText(fallback, depth+1)
	case set:
		return v.substitute("${"+name+"}", value), nil
	case v.secret && !strings.HasPrefix(v.text, "${"):
		// The name may be part of a password.
		return "", errors.New("names an environment variable that is not set: set it, or write $${ for a plain ${")
	}
	return "", fmt.Errorf("needs the environment variable %s, which is not set: set it, or give a default with ${%[1]s:-VALUE}", name)
}

func (v *Value) substitute(reference, text string) string {
	if v.substituted == nil {
		v.substituted = map[string]string{}
	}
	v.substituted[text] = reference
	return text
}

func readReferencedFile(path string) (string, error) {
	data, err := readBounded(path)
	if err == nil {
		data, err = textfile.Decode(data)
	}
	if err != nil {
		return "", fmt.Errorf("comes from %s: %w", path, err)
	}
	return strings.TrimRight(string(data), "\n"), nil
}
