package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
	"github.com/wasmstreams/wasmstreams/host/internal/tools/reset"
)

func newResetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "reset CONFIG",
		Short: "Rewind a stopped application, and delete its state",
		Long: `Rewind a stopped application, and delete its state.

It moves the offsets of the inputs, and deletes the changelog and repartition
topics and this machine's stores. Inputs, outputs and dead letters stay. It
shows its plan and asks first, and refuses while the group has members.`,
		Args: namedArgs("CONFIG"),
	}
	flags, asJSON := addConfigFlags(cmd), addJSONFlag(cmd)
	to := cmd.Flags().String("to", "start", "`WHERE` to read inputs from: start, end, an RFC 3339 time, or a date in UTC")
	dryRun := cmd.Flags().Bool("dry-run", false, "show the plan and change nothing")
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask first")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target, err := reset.ParseTarget(*to)
		if err != nil {
			return usageErrorf("--to: %w", err)
		}
		return flags.withApplication(cmd, args[0], func(a application) error {
			plan, err := reset.NewPlan(cmd.Context(), a.cluster, a.cfg, target)
			if err != nil {
				return err
			}
			if !*asJSON {
				printResetPlan(cmd.OutOrStdout(), plan, *to)
			} else if err := printJSON(cmd.OutOrStdout(), plan); err != nil {
				return err
			}
			if *dryRun {
				fmt.Fprintln(cmd.ErrOrStderr(), "\nThis was a dry run: nothing was changed.")
				return nil
			}
			if !*yes {
				if err := confirm(cmd, "reset"); err != nil {
					return err
				}
			}
			if err := plan.Apply(cmd.Context()); err != nil {
				return err
			}
			fmt.Fprintf(cmd.ErrOrStderr(), "\nReset %s.\n", plan.Application)
			return nil
		})
	}
	return cmd
}

func printResetPlan(w io.Writer, plan *reset.Plan, to string) {
	fmt.Fprintf(w, "Plan to reset %s to %s:\n", plan.Application, to)
	var offsets [][]any
	for _, o := range plan.Offsets {
		offsets = append(offsets, []any{o.Topic, o.Partition, o.From, o.To})
	}
	printSection(w, "INPUT\tPARTITION\tFROM\tTO", offsets)
	fmt.Fprintln(w)
	for _, topic := range plan.Delete {
		fmt.Fprintln(w, "Delete the topic", topic)
	}
	fmt.Fprintln(w, "Delete the stores in", logging.Printable(plan.LocalState))
	if plan.RetiresDeadLetters {
		fmt.Fprintln(w, "Keep the dead letters so far, which can then no longer be replayed")
	}
	for _, kept := range plan.Keep {
		fmt.Fprintf(w, "Keep the topic %s: %s\n", kept.Topic, kept.Reason)
	}
	for _, topic := range plan.Rewritten {
		fmt.Fprintf(w, "Note: the pipeline also writes the input %s, so it may read the same results there twice\n", topic)
	}
}

// confirm asks before a command does what verb says.
func confirm(cmd *cobra.Command, verb string) error {
	fmt.Fprint(cmd.ErrOrStderr(), "\nThis cannot be undone. Go ahead? [y/N] ")
	// A read from a terminal cannot be interrupted, and Ctrl-C must still work.
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
		answers <- line
	}()
	select {
	case <-cmd.Context().Done():
		return cmd.Context().Err()
	case line := <-answers:
		if line == "" {
			fmt.Fprintln(cmd.ErrOrStderr())
			return usageErrorf("no answer, so nothing was changed: pass --yes to %s without being asked", verb)
		}
		if answer := strings.ToLower(strings.TrimSpace(line)); answer != "y" && answer != "yes" {
			return errors.New("declined, so nothing was changed")
		}
		return nil
	}
}
