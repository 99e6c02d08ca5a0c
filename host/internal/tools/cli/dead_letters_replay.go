package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/external/kafka"
	"github.com/wasmstreams/wasmstreams/host/internal/tools/letters"
)

func newDeadLettersReplayCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "replay CONFIG",
		Short: "Have the application take each dead letter up where it failed, once",
		Long: `Have the application take each dead letter up where it failed, once.

It shows what it would do, and asks first. A running application takes the
letters up within seconds, and a stopped one at its next start. Nothing is
written to an input topic, and no letter is replayed twice.`,
		Args: namedArgs("CONFIG"),
	}
	flags := addLetterFlags(cmd)
	dryRun := cmd.Flags().Bool("dry-run", false, "show what would be replayed and change nothing")
	yes := cmd.Flags().BoolP("yes", "y", false, "do not ask first")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return flags.withListing(cmd, args[0], func(listing *letters.Listing) error {
			printReplayPlan(cmd.OutOrStdout(), listing)
			switch {
			case listing.Count(letters.New) == 0:
				fmt.Fprintln(cmd.ErrOrStderr(), "\nThere is nothing to replay.")
				return nil
			case *dryRun:
				fmt.Fprintln(cmd.ErrOrStderr(), "\nThis was a dry run: nothing was changed.")
				return nil
			case !*yes:
				if err := confirm(cmd, "replay"); err != nil {
					return err
				}
			}
			return replayLetters(cmd, listing)
		})
	}
	return cmd
}

func replayLetters(cmd *cobra.Command, listing *letters.Listing) error {
	count, err := listing.Replay(cmd.Context())
	if err != nil {
		// Not wrapped, so that an interruption gets this advice too.
		return errors.New(kafka.Explain(err).Error() + "\n  some letters may have been asked for; run the command again for the rest")
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "\nLetters asked for: %d. The application takes them up now if it runs, or else at its next start.\n", count)
	if others := listing.Count(letters.New) - count; others > 0 {
		fmt.Fprintf(cmd.ErrOrStderr(), "Someone else has asked for the other %d meanwhile.\n", others)
	}
	return nil
}

func printReplayPlan(w io.Writer, listing *letters.Listing) {
	printLetterCounts(w, listing)
	counts := map[[2]string]int{}
	for _, e := range listing.Letters {
		if e.State == letters.New {
			counts[[2]string{e.Node, e.Exception}]++
		}
	}
	var rows [][]any
	for _, group := range slices.SortedFunc(maps.Keys(counts), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }) {
		rows = append(rows, []any{counts[group], group[0], group[1]})
	}
	printSection(w, "TO REPLAY\tNODE\tERROR", rows)
	printRefusals(w, listing)
}
