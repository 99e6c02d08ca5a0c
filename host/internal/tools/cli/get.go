package cli

import (
	"net/url"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/external/api"
	"github.com/wasmstreams/wasmstreams/host/internal/tools/jsonlines"
)

func newGetCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "get TARGET STORE KEY",
		Short: "Print one key of a store or a global",
		Long:  "Print the committed value of one key, or exit 1 if there is none.\n\n" + targetHelp,
		Args:  namedArgs("TARGET", "STORE", "KEY"),
	}
	q := addQueryFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		key, err := q.key("KEY", args[2])
		if err != nil {
			return err
		}
		if err := q.open(cmd.Context(), args[0], args[1]); err != nil {
			return err
		}
		var entry api.Entry
		if err := q.ask(cmd.Context(), "/"+key, url.Values{}, &entry); err != nil {
			return err
		}
		_, err = cmd.OutOrStdout().Write(jsonlines.Line(entry))
		return err
	}
	return cmd
}
