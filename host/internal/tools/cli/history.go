package cli

import (
	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/external/api"
)

func newHistoryCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "history TARGET",
		Short:   "List the deployments, and where each took over",
		Long:    "List the deployments, and the offset at which each took over in each partition.\n\n" + targetHelp,
		Example: "  wasmstreams history pipeline.yaml",
		Args:    namedArgs("TARGET"),
	}
	flags, asJSON := addConfigFlags(cmd), addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := flags.connect(args[0])
		if err != nil {
			return err
		}
		var history api.Deployments
		if err := ask(cmd.Context(), client, "/v1/deployments", &history); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), history)
		}
		printHistory(cmd.OutOrStdout(), history.Versions, false)
		return nil
	}
	return cmd
}
