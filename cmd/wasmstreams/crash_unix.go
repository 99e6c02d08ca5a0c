//go:build unix

package main

import (
	"os"
	"runtime/debug"
	"syscall"
)

// abortOnCrash makes a crash end in SIGABRT. Go would exit with code 2, which here means
// bad configuration, so that a supervisor would not start the process again.
func abortOnCrash() {
	debug.SetTraceback("crash")
	// A core file would hold secrets and users' data. Whoever wants one sets GOTRACEBACK.
	if os.Getenv("GOTRACEBACK") == "" {
		_ = syscall.Setrlimit(syscall.RLIMIT_CORE, &syscall.Rlimit{})
	}
}
