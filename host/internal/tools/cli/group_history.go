package cli

import (
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/groupmeta"
	"github.com/wasmstreams/wasmstreams/host/internal/tools/groupreport"
)

type groupHistoryReport struct {
	Group      *groupmeta.GroupMetadata `json:"group"`
	HasOffsets bool                     `json:"has_offsets"`
	History    []groupreport.Change     `json:"history"`
}

func newGroupHistoryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "history CONFIG",
		Short: "Show the group's generations: when, which leader, who joined and left",
		Long: `Show the group's generations: when, which leader, who joined and left.

It replays the topic __consumer_offsets, which not every broker offers. Kafka
compacts that topic, so older generations disappear in time.`,
		Args: namedArgs("CONFIG"),
	}
	flags, asJSON := addConfigFlags(cmd), addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return flags.withApplication(cmd, args[0], func(a application) error {
			g, changes, err := groupreport.History(cmd.Context(), a.cluster, a.cfg.Settings.ApplicationID)
			if err != nil {
				return err
			}
			if *asJSON {
				return printJSON(cmd.OutOrStdout(), groupHistoryReport{g, g.HasOffsets(), changes})
			}
			printGroupHistory(cmd.OutOrStdout(), g, changes)
			return nil
		})
	}
	return cmd
}

func printGroupHistory(w io.Writer, g *groupmeta.GroupMetadata, changes []groupreport.Change) {
	if len(changes) == 0 {
		fmt.Fprintf(w, "The broker has no record of any generation of group %s.\n", g.ID)
		return
	}
	offsets := "no committed offsets"
	if g.HasOffsets() {
		offsets = "committed offsets"
	}
	fmt.Fprintf(w, "Group %s was last stored as %s, with %s.\n", g.ID, g.State, offsets)
	if changes[0].Generation > 1 {
		fmt.Fprintf(w, "Nothing is on record before generation %d, so its members may have joined earlier.\n", changes[0].Generation)
	}

	var rows [][]any
	for _, c := range changes {
		var events []string
		note := func(what string, members []string) {
			if len(members) > 0 {
				events = append(events, what+" "+strings.Join(members, ", "))
			}
		}
		note("joined", c.Joined)
		note("left", c.Left)
		note("restarted", c.Restarted)
		rows = append(rows, []any{c.Time.Format(time.RFC3339), c.Generation, c.State, len(c.Members), c.Leader, strings.Join(events, "; ")})
	}
	printSection(w, "TIME\tGENERATION\tSTATE\tMEMBERS\tLEADER\tCHANGES", rows)
}
