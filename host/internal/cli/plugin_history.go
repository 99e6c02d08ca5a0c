package cli

import (
	"fmt"
	"io"
	"net/url"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/api"
	"github.com/wasmstreams/wasmstreams/host/internal/logging"
	"github.com/wasmstreams/wasmstreams/host/internal/swap"
)

func newPluginHistoryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "history TARGET",
		Short:   "List the versions of the plugins, and where each took over",
		Long:    "List the versions of the plugins, and the offset at which each took over in each partition.\n\n" + targetHelp,
		Example: "  wasmstreams plugin history pipeline.yaml --plugin enrich",
		Args:    namedArgs("TARGET"),
	}
	flags, asJSON := addConfigFlags(cmd), addJSONFlag(cmd)
	name := cmd.Flags().String("plugin", "", "list only the plugin `NAME`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := flags.connect(args[0])
		if err != nil {
			return err
		}
		var history api.PluginHistory
		if err := ask(cmd.Context(), client, "/v1/plugins/history?plugin="+url.QueryEscape(*name), &history); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), history)
		}
		return printPluginHistory(cmd.OutOrStdout(), history.Versions)
	}
	return cmd
}

func printPluginHistory(w io.Writer, entries []swap.Entry) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "PLUGIN\tVERSION\tSHA256\tTIME\tORIGIN\tOUTCOME\tTOOK OVER AT")
	var reasons []string
	for _, e := range entries {
		when, origin := "-", string(e.Origin)
		if !e.Time.IsZero() {
			when = e.Time.Format(time.RFC3339)
		}
		if e.Rebuild {
			origin += ", rebuild"
		}
		fmt.Fprintf(table, "%s\t%d\t%.12s\t%s\t%s\t%s\t%s\n", logging.Printable(e.Plugin), e.Sequence, logging.Printable(e.Digest),
			when, logging.Printable(origin), stateText(e.Outcome), logging.Printable(cutoverText(e)))
		if e.Reason != "" {
			reasons = append(reasons, fmt.Sprintf("%s version %d: %s", e.Plugin, e.Sequence, e.Reason))
		}
	}
	err := table.Flush()
	for _, reason := range reasons {
		fmt.Fprintf(w, "\n%s\n", logging.Printable(reason))
	}
	return err
}

func cutoverText(e swap.Entry) string {
	var parts []string
	add := func(offsets []swap.Offset) {
		for _, o := range offsets {
			parts = append(parts, fmt.Sprintf("%s[%d]@%d", o.Topic, o.Partition, o.Offset))
		}
	}
	add(e.Cutovers)
	for _, instance := range e.Instances {
		if len(instance.Globals) > 0 {
			parts = append(parts, fmt.Sprintf("on %.8s:", instance.Process))
			add(instance.Globals)
		}
	}
	if parts == nil {
		return "-"
	}
	return strings.Join(parts, " ")
}
