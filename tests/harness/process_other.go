//go:build !linux

package harness

import "os/exec"

// dieWithParent can do nothing here: only Linux has a signal for it.
func dieWithParent(*exec.Cmd) {}
