// Package builtins fuzzes what the built-in plugins parse: their configs, the text in records, and
// their stored entries. Each module runs behind the host's side of the ABI.
package builtins
