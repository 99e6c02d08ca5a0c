package cli

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
	"github.com/wasmstreams/wasmstreams/host/internal/tools/scaffold"
)

func newInitCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "init DIR",
		Short: "Write a starter project that runs as it is",
		Args:  namedArgs("DIR"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := scaffold.Starter(args[0]); err != nil {
				return err
			}
			printNextStep(cmd, "a starter project", args[0], "revenue")
			return nil
		},
	}
}

// printNextStep says how to run and test what was written to dir.
func printNextStep(cmd *cobra.Command, what, dir, topic string) {
	fmt.Fprintf(cmd.ErrOrStderr(), "Wrote %s. Try it:\n\n  wasmstreams run %s --drain --tail %s\n  wasmstreams test %s\n",
		what, shellPath(filepath.Join(dir, "pipeline.yaml")), topic, shellPath(filepath.Clean(dir)))
}

var plainShellWord = regexp.MustCompile(`^[\w./-]+$`)

// shellPath writes a path so that it can be pasted as an argument.
func shellPath(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	if !plainShellWord.MatchString(path) {
		path = "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
	}
	return logging.Printable(path)
}
