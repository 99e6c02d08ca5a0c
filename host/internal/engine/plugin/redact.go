package plugin

import (
	"maps"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"github.com/wasmstreams/wasmstreams/abi"
)

const (
	// pieceSize is the length of the pieces of a secret that are redacted wherever they appear. Matching whole values
	// is not enough, since a plugin may quote only the start of a value, or one of its lines.
	pieceSize = 8
	// A value shorter than wordSize is redacted only where it is not part of a longer word.
	wordSize = 4
)

// redactor hides secrets in plugins' messages, by replacing the value of each ${…} with the ${…} itself. It knows the
// values of all plugins, since one plugin can put a value into a record that another then quotes.
type redactor struct {
	mu sync.Mutex
	// pieces maps each piece of a value, in lower case, to its ${…}. The map is replaced, never modified.
	pieces atomic.Pointer[map[string]string]
}

// learn adds secrets to hide. The map goes from each value to its ${…}.
func (r *redactor) learn(values map[string]string) {
	if len(values) == 0 {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	pieces := map[string]string{}
	if known := r.pieces.Load(); known != nil {
		pieces = maps.Clone(*known)
	}
	for value, reference := range values {
		quoted, ascii := strconv.Quote(value), strconv.QuoteToASCII(value)
		for _, form := range []string{value, strings.TrimSpace(value), quoted[1 : len(quoted)-1], ascii[1 : len(ascii)-1], url.QueryEscape(value)} {
			form = lowerASCII(form)
			size := min(len(form), pieceSize)
			for i := 0; size > 0 && i+size <= len(form); i++ {
				if piece := form[i : i+size]; strings.TrimSpace(piece) != "" {
					pieces[piece] = reference
				}
			}
		}
	}
	r.pieces.Store(&pieces)
}

func (r *redactor) active() bool { return r.pieces.Load() != nil }

func (r *redactor) redact(message string) string {
	if !r.active() {
		return message
	}
	pieces, lower := *r.pieces.Load(), lowerASCII(message)
	var out strings.Builder
	// hidden is the index in message at which the last redacted piece ends.
	hidden := 0
	for i := range len(message) {
		for size := min(pieceSize, len(message)-i); size > 0 && i+size > hidden; size-- {
			reference, found := pieces[lower[i:i+size]]
			if !found || size < wordSize && !standsAlone(message, i, i+size) {
				continue
			}
			if i >= hidden {
				out.WriteString(reference)
			}
			hidden = i + size
		}
		if i >= hidden {
			out.WriteByte(message[i])
		}
	}
	return strings.ToValidUTF8(out.String(), "\uFFFD")
}

func standsAlone(text string, start, end int) bool {
	inWord := func(r rune, _ int) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
	return !inWord(utf8.DecodeLastRuneInString(text[:start])) && !inWord(utf8.DecodeRuneInString(text[end:]))
}

// lowerASCII lowers only ASCII letters, so that byte offsets stay the same. strings.ToLower can change them.
func lowerASCII(text string) string {
	lower := []byte(text)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] = c + 'a' - 'A'
		}
	}
	return string(lower)
}

// Redact takes the values of ${…} in plugins' configs out of a message.
func (l *Loader) Redact(message string) string { return l.redactor.redact(message) }

// Redact calls Redact on the instance's Loader.
func (in *Instance) Redact(message string) string { return in.Version.loader.Redact(message) }

// redactReply redacts the error messages in the reply of a call.
func (in *Instance) redactReply() {
	if !in.Version.loader.redactor.active() {
		return
	}
	for i := range in.reply {
		if entry := &in.reply[i]; entry.Status == abi.StatusError {
			entry.Value = []byte(in.Redact(guestText(entry.Value)))
		}
	}
}
