package cli

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/tools/letters"
)

func newDeadLettersListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "list CONFIG",
		Short: "Show the dead letters: where and why each failed, and whether it was replayed",
		Args:  namedArgs("CONFIG"),
	}
	flags, asJSON := addLetterFlags(cmd), addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return flags.withListing(cmd, args[0], func(listing *letters.Listing) error {
			if *asJSON {
				return printJSON(cmd.OutOrStdout(), listing)
			}
			printLetters(cmd.OutOrStdout(), listing)
			return nil
		})
	}
	return cmd
}

func printLetters(w io.Writer, listing *letters.Listing) {
	printLetterCounts(w, listing)
	var rows [][]any
	for _, e := range listing.Letters {
		var record, failure string
		if e.Topic != "" {
			record = fmt.Sprintf("%s[%d] %d", e.Topic, e.Partition, e.Offset)
		}
		if e.Exception != "" {
			failure = fmt.Sprintf("%s: %.100s", e.Exception, e.Message)
		}
		rows = append(rows, []any{placeText(e), e.Time.Format(time.RFC3339), e.Node, record, e.State, failure})
	}
	printSection(w, "LETTER\tFAILED\tNODE\tRECORD\tSTATE\tERROR", rows)
	printRefusals(w, listing)
}
