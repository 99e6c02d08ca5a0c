package cli

import (
	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/app"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check CONFIG",
		Short: "Check a pipeline and its plugins with no broker, and print its topology",
		Args:  namedArgs("CONFIG"),
	}
	flags, asJSON := addConfigFlags(cmd), addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cfg, err := flags.load(args[0])
		if err != nil {
			return err
		}
		pipeline, err := app.Load(cmd.Context(), cfg, logging.New(cmd.ErrOrStderr(), cfg.Settings))
		if err != nil {
			return err
		}
		defer pipeline.Close()
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), pipeline.Plan.View())
		}
		pipeline.Plan.Describe(cmd.OutOrStdout())
		return nil
	}
	return cmd
}
