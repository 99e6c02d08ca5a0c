// Package sdk embeds the plugin SDKs, so that an installed binary can copy them out.
package sdk

import "embed"

// Files has a folder of source for each language. The patterns are narrow, to
// leave out what a toolchain puts beside the source.
//
//go:embed go
//go:embed python/*.pyi
//go:embed rust/Cargo.toml rust/src
//go:embed c/*.c c/*.h
//go:embed cpp/*.hpp zig/*.zig
//go:embed assemblyscript/*.ts assemblyscript/asconfig.json assemblyscript/internal
//go:embed typescript/*.d.ts
var Files embed.FS
