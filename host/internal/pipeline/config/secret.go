package config

import (
	"fmt"
	"io"
	"log/slog"
	"unique"
)

const redacted = "[redacted]"

// Secret is text that prints, logs and marshals as [redacted]. The zero Secret
// is not set. Secrets compare by their text.
type Secret struct {
	// A handle is a pointer, so even fmt's walk through unexported fields, which
	// calls no methods, finds only an address.
	text unique.Handle[string]
}

func newSecret(text string) Secret {
	if text == "" {
		return Secret{}
	}
	return Secret{unique.Make(text)}
}

// IsSet reports that the text is not empty.
func (s Secret) IsSet() bool { return s != Secret{} }

// Reveal returns the text.
func (s Secret) Reveal() string {
	if !s.IsSet() {
		return ""
	}
	return s.text.Value()
}

func (s Secret) String() string { return redacted }

// Format implements fmt.Formatter, for every verb.
func (s Secret) Format(out fmt.State, _ rune) { _, _ = io.WriteString(out, redacted) }

// LogValue implements slog.LogValuer.
func (s Secret) LogValue() slog.Value { return slog.StringValue(redacted) }

// MarshalText implements encoding.TextMarshaler.
func (s Secret) MarshalText() ([]byte, error) { return []byte(redacted), nil }
