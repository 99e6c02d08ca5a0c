package cli

import (
	"net/http"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/external/api"
)

const versionHelp = "the `VERSION` to undo; nothing changes unless it is live"

func newRollbackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "rollback TARGET",
		Short:   "Return to the pipeline before the last deployment",
		Long:    "Return to the pipeline before the last deployment. State and output stay as they are.\n\n" + targetHelp,
		Example: "  wasmstreams rollback pipeline.yaml --version 7",
		Args:    namedArgs("TARGET"),
	}
	flags, consent, asJSON := addConfigFlags(cmd), addConsentFlags(cmd), addJSONFlag(cmd)
	cmd.Flags().Int64("version", 0, versionHelp)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := flags.connect(args[0])
		if err != nil {
			return err
		}
		query := consentQuery(*consent)
		passFlag(cmd, "version", query)
		var result api.SwapResult
		if err := client.Do(cmd.Context(), http.MethodPost, "/v1/deployments/rollback?"+query.Encode(), nil, &result); err != nil {
			return adviseOnToken(err)
		}
		return reportSwap(cmd, result, *asJSON)
	}
	return cmd
}
