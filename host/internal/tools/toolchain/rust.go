package toolchain

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	rustTarget    = "wasm32-unknown-unknown"
	addRustTarget = "run `rustup target add " + rustTarget + "`"
)

var cargo = tool{"cargo", "install Rust from https://rustup.rs, then " + addRustTarget}

func buildRust(ctx context.Context, dir, work string) (string, error) {
	messages, err := cargo.run(ctx, dir, nil, "build", "--release", "--lib", "--quiet",
		"--target", rustTarget, "--target-dir", work, "--message-format", "json-render-diagnostics")
	if err != nil {
		if strings.Contains(err.Error(), "target may not be installed") {
			return "", errors.New("the Rust target " + rustTarget + " is not installed: " + addRustTarget)
		}
		return "", err
	}
	return cargoModule(messages, filepath.Join(dir, "Cargo.toml"))
}

// cargoModule finds the module of one package in cargo's messages.
func cargoModule(messages []byte, manifest string) (string, error) {
	want, err := os.Stat(manifest)
	if err != nil {
		return "", err
	}
	for line := range bytes.Lines(messages) {
		var artifact struct {
			Manifest  string   `json:"manifest_path"`
			Filenames []string `json:"filenames"`
		}
		// Macros may print lines of their own.
		if json.Unmarshal(line, &artifact) != nil {
			continue
		}
		if got, err := os.Stat(artifact.Manifest); err != nil || !os.SameFile(got, want) {
			continue
		}
		for _, name := range artifact.Filenames {
			if filepath.Ext(name) == ".wasm" {
				return name, nil
			}
		}
	}
	return "", fmt.Errorf(`cargo made no module: %s needs crate-type = ["cdylib"] under [lib]`, manifest)
}
