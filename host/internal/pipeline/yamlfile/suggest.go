package yamlfile

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

const (
	// maxListed is the most names that advice spells out.
	maxListed = 12
	// maxSuggestedLength keeps the quadratic edit distance cheap.
	maxSuggestedLength = 100
)

var withoutSeparators = strings.NewReplacer("_", "", "-", "", ".", "", " ", "")

// fold removes letter case and the choice of separator.
func fold(name string) string { return withoutSeparators.Replace(strings.ToLower(name)) }

// Suggest returns the known name that name most likely misspells.
func Suggest(name string, known []string) (suggestion string, ok bool) {
	name = fold(name)
	if len(name) > maxSuggestedLength {
		return "", false
	}
	// Two edits cover swapped letters, but would turn a short name into any other.
	nearest := 1 + min(len(name)/2, 2+len(name)/16)
	for _, candidate := range known {
		if distance := levenshtein.ComputeDistance(name, fold(candidate)); distance < nearest {
			suggestion, nearest, ok = candidate, distance, true
		}
	}
	return suggestion, ok
}

func advise(name string, known []string) string {
	suggestion, ok := Suggest(name, known)
	switch {
	case ok && strings.EqualFold(name, suggestion):
		return fmt.Sprintf("letter case matters: did you mean %q?", suggestion)
	case ok && fold(name) == fold(suggestion):
		return fmt.Sprintf("its words are joined differently: did you mean %q?", suggestion)
	case ok:
		return fmt.Sprintf("did you mean %q?", suggestion)
	case len(known) == 0:
		return "the file declares none"
	case len(known) > maxListed:
		return "expected " + strings.Join(known[:maxListed], ", ") + ", …"
	}
	return "expected " + alternatives(known)
}

func alternatives(names []string) string {
	last := len(names) - 1
	if last == 0 {
		return names[0]
	}
	return strings.Join(names[:last], ", ") + " or " + names[last]
}
