package cli

import (
	"bufio"
	"math"
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/external/api"
	"github.com/wasmstreams/wasmstreams/host/internal/tools/jsonlines"
)

func newScanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scan TARGET STORE",
		Short: "Print the entries of a store or a global, in order of key",
		Long:  "Print the committed entries of all instances as JSON Lines, in order of key.\n\n" + targetHelp,
		Args:  namedArgs("TARGET", "STORE"),
	}
	q, flags := addQueryFlags(cmd), cmd.Flags()
	bounds := map[string]*string{
		"prefix": flags.String("prefix", "", "only keys that begin with `TEXT`"),
		"from":   flags.String("from", "", "start at `KEY`"),
		"to":     flags.String("to", "", "stop before `KEY`"),
	}
	limit := flags.Int("limit", 0, "stop after `N` entries (default all)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		left, parameters := *limit, url.Values{}
		if left < 0 {
			return usageErrorf("--limit cannot be negative")
		} else if left == 0 {
			left = math.MaxInt
		}
		for name, text := range bounds {
			key, err := q.key("--"+name, *text)
			if err != nil {
				return err
			}
			parameters.Set(name, key)
		}
		if err := q.open(cmd.Context(), args[0], args[1]); err != nil {
			return err
		}

		out := bufio.NewWriter(cmd.OutOrStdout())
		for {
			var page api.Page
			parameters.Set("limit", strconv.Itoa(min(left, api.MaxPageSize)))
			if err := q.ask(cmd.Context(), "", parameters, &page); err != nil {
				return err
			}
			for _, entry := range page.Entries {
				_, _ = out.Write(jsonlines.Line(entry)) // Flush reports it.
			}
			left -= len(page.Entries)
			if err := out.Flush(); err != nil || page.Cursor == "" || left <= 0 {
				return err
			}
			parameters.Set("cursor", page.Cursor)
		}
	}
	return cmd
}
