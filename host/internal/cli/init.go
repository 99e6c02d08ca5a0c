package cli

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/logging"
	"github.com/wasmstreams/wasmstreams/host/internal/scaffold"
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

var plainShellWord = regexp.MustCompile(`^[\w./-]+$`)

// printNextStep says how to run what was written to dir.
func printNextStep(cmd *cobra.Command, what, dir, topic string) {
	pipeline := filepath.Join(dir, "pipeline.yaml")
	if !plainShellWord.MatchString(pipeline) {
		pipeline = "'" + strings.ReplaceAll(pipeline, "'", `'\''`) + "'"
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "Wrote %s to %s. Try it:\n\n  wasmstreams run %s --drain --tail %s\n",
		what, logging.Printable(dir), logging.Printable(pipeline), topic)
}
