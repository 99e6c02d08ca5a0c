package toolchain

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// tool is a program of a toolchain.
type tool struct {
	name string
	// install says how to get it.
	install string
}

// run runs the tool in dir, with env added to the environment, and returns its
// standard output. A failure carries all that the tool wrote to standard error.
func (t tool) run(ctx context.Context, dir string, env []string, args ...string) ([]byte, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, t.name, args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), env...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	// The children of a killed compiler hold its pipes open.
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	switch {
	case err == nil:
		return stdout.Bytes(), nil
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case errors.Is(err, exec.ErrNotFound):
		return nil, fmt.Errorf("%s is not on PATH: %s", t.name, t.install)
	default:
		return nil, fmt.Errorf("%s failed (%w):\n%s", t.name, err, strings.TrimSpace(stderr.String()))
	}
}
