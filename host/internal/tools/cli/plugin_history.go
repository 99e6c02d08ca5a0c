package cli

import (
	"fmt"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/swap"
	"github.com/wasmstreams/wasmstreams/host/internal/external/api"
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
		printHistory(cmd.OutOrStdout(), history.Versions, true)
		return nil
	}
	return cmd
}

func printHistory(w io.Writer, entries []swap.Entry, ofPlugins bool) {
	heading := "VERSION\tSHA256\tTIME\tORIGIN\tOUTCOME\tTOOK OVER AT"
	if ofPlugins {
		heading = "PLUGIN\t" + heading
	}
	var rows [][]any
	for _, e := range entries {
		when, origin := "", string(e.Origin)
		if !e.Time.IsZero() {
			when = e.Time.Format(time.RFC3339)
		}
		if e.Rebuild {
			origin += ", rebuild"
		}
		row := []any{e.Sequence, shortDigest(e.Digest), when, origin, stateText(e.Outcome), cutoverText(e)}
		if ofPlugins {
			row = append([]any{e.Plugin}, row...)
		}
		rows = append(rows, row)
	}
	printTable(w, heading, rows)
	for _, e := range entries {
		if e.Reason != "" {
			fmt.Fprintf(w, "\n%s\n", printableLines(versionName(e)+": "+e.Reason))
		}
	}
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
	return strings.Join(parts, " ")
}
