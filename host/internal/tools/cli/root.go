// Package cli holds the commands, one to a file.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/external/kafka"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
)

const (
	exitFailure = 1
	exitUsage   = 2
	exitChanges = 3
)

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "wasmstreams",
		Short:         "Stateful Kafka stream processing, with your code in WebAssembly",
		Version:       currentVersion().Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(
		newRunCommand(),
		newCheckCommand(),
		newTestCommand(),
		newProduceCommand(),
		newConsumeCommand(),
		newBrokerCommand(),
		newInitCommand(),
		newDiffCommand(),
		newDeployCommand(),
		newRollbackCommand(),
		newHistoryCommand(),
		newPluginCommand(),
		newStatusCommand(),
		newGetCommand(),
		newScanCommand(),
		newGroupCommand(),
		newDeadLettersCommand(),
		newResetCommand(),
		newRepairCommand(),
		newVersionCommand(),
	)
	return root
}

// Execute runs the command that args name and returns its exit code.
func Execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRootCommand()
	// Given nil, cobra would read the process's own arguments.
	root.SetArgs(append([]string{}, args...))
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.InitDefaultCompletionCmd()
	started := false
	prepare(root, &started)

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if errors.Is(err, errChanges) {
		return exitChanges
	}
	if ctx.Err() != nil && errors.Is(err, context.Canceled) {
		fmt.Fprintln(stderr, "Interrupted before finishing")
		return exitFailure
	}
	message := printableLines(kafka.Explain(err).Error())
	if _, ok := errors.AsType[config.Errors](err); ok {
		fmt.Fprintln(stderr, message)
		return exitUsage
	}
	fmt.Fprintln(stderr, "Error:", message)
	if _, ok := errors.AsType[usageError](err); ok || !started {
		fmt.Fprintf(stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return exitUsage
	}
	return exitFailure
}

// prepare makes every command note that it has started, since whatever cobra
// rejects before then is bad usage. It also has groups of commands refuse an
// unknown member, for which cobra would print help and succeed.
func prepare(cmd *cobra.Command, started *bool) {
	for _, child := range cmd.Commands() {
		prepare(child, started)
	}
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	} else if !cmd.Runnable() && cmd.HasParent() {
		cmd.Args = cobra.NoArgs
		cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
}
