// Package jq holds only tests of the built-in module jq. Those behind the tag
// ci compare it with the real jq 1.8, which must be on the PATH with its manual.
package jq
