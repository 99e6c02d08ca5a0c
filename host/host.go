// Package host is the wasmstreams program.
package host

import (
	"context"
	"os"

	"github.com/wasmstreams/wasmstreams/host/internal/tools/cli"
)

// Main runs the command that args name, without the program's own name, and
// returns its exit code: 0 for success, 1 for a failure while running, 2 for
// bad usage or configuration. Cancelling ctx asks for an orderly stop.
func Main(ctx context.Context, args []string) int {
	return cli.Execute(ctx, args, os.Stdin, os.Stdout, os.Stderr)
}
