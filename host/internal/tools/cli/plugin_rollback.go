package cli

import (
	"net/http"
	"net/url"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/external/api"
)

func newPluginRollbackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rollback TARGET NAME",
		Short:   "Return a plugin to its version before the last swap",
		Long:    "Return a plugin to its version before the last swap. State and output stay as they are.\n\n" + targetHelp,
		Example: "  wasmstreams plugin rollback pipeline.yaml enrich --version 4",
		Args:    namedArgs("TARGET", "NAME"),
	}
	flags, asJSON := addConfigFlags(cmd), addJSONFlag(cmd)
	cmd.Flags().Int64("version", 0, versionHelp)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := flags.connect(args[0])
		if err != nil {
			return err
		}
		query := url.Values{}
		passFlag(cmd, "version", query)
		var result api.SwapResult
		if err := client.Do(cmd.Context(), http.MethodPost, pluginPath(args[1])+"/rollback?"+query.Encode(), nil, &result); err != nil {
			return adviseOnToken(err)
		}
		return reportSwap(cmd, result, *asJSON)
	}
	return cmd
}
