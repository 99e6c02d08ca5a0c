package cli

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/app"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
	"github.com/wasmstreams/wasmstreams/host/internal/tools/letters"
)

func newDeadLettersCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "dead-letters", Short: "List the records that failed, and have them processed again"}
	cmd.AddCommand(newDeadLettersListCommand(), newDeadLettersReplayCommand())
	return cmd
}

// letterFlags holds the flags that select dead letters.
type letterFlags struct {
	config       *configFlags
	query        letters.Query
	since, until string
}

func addLetterFlags(cmd *cobra.Command) *letterFlags {
	f := &letterFlags{config: addConfigFlags(cmd)}
	cmd.Flags().StringVar(&f.query.Node, "node", "", "only letters that failed at this `NODE`")
	cmd.Flags().StringVar(&f.query.Error, "error", "", "only letters whose exception or message has this `TEXT`")
	cmd.Flags().StringVar(&f.since, "since", "", "only letters that failed from this `TIME` on: RFC 3339, a date in UTC, or an age such as 2h")
	cmd.Flags().StringVar(&f.until, "until", "", "only letters that failed before this `TIME`")
	cmd.Flags().BoolVar(&f.query.AssumeOwn, "assume-own", false, "take letters that name no application for this one's")
	return f
}

// withListing calls work with the selected letters of the pipeline at path.
func (f *letterFlags) withListing(cmd *cobra.Command, path string, work func(*letters.Listing) error) (err error) {
	if f.query.Since, err = parseMoment("since", f.since); err != nil {
		return err
	}
	if f.query.Until, err = parseMoment("until", f.until); err != nil {
		return err
	}
	return f.config.withApplication(cmd, path, func(a application) error {
		pipeline, err := app.Load(cmd.Context(), a.cfg, logging.New(cmd.ErrOrStderr(), a.cfg.Settings))
		if err != nil {
			return err
		}
		plan, err := pipeline.PlanOn(cmd.Context(), a.cluster)
		if err := errors.Join(err, pipeline.Close()); err != nil {
			return err
		}
		listing, err := letters.List(cmd.Context(), a.cluster, a.cfg.Settings, plan, f.query)
		if err != nil {
			return err
		}
		return work(listing)
	})
}

// parseMoment returns the zero time for a flag that is not given.
func parseMoment(flag, text string) (time.Time, error) {
	if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		return time.Now().Add(-age), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil || text == "" {
			return t, nil
		}
	}
	return time.Time{}, usageErrorf("--%s: %q is not a time such as 2026-03-01T08:00:00Z, a date such as 2026-03-01, or an age such as 2h", flag, text)
}

// printRefusals says once for each reason how many letters cannot be replayed.
func printRefusals(w io.Writer, listing *letters.Listing) {
	var rows [][]any
	index := map[string]int{}
	for _, e := range listing.Letters {
		if e.State != letters.Refused {
			continue
		}
		if _, seen := index[e.Reason]; !seen {
			index[e.Reason], rows = len(rows), append(rows, []any{0, placeText(e), e.Reason})
		}
		row := rows[index[e.Reason]]
		row[0] = row[0].(int) + 1
	}
	printSection(w, "REFUSED\tFIRST\tBECAUSE", rows)
}

func placeText(e letters.Entry) string { return fmt.Sprintf("%d/%d", e.At.Partition, e.At.Offset) }

func printLetterCounts(w io.Writer, l *letters.Listing) {
	fmt.Fprintf(w, "Dead letters in %s: %d new, %d waiting, %d replayed, %d refused.\n",
		l.Topic, l.Count(letters.New), l.Count(letters.Waiting), l.Count(letters.Replayed), l.Count(letters.Refused))
}
