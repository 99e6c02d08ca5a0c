package cli

import (
	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/app"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
)

func newRunCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "run CONFIG",
		Short:   "Run a pipeline until it is stopped",
		Example: "  wasmstreams run pipeline.yaml --drain --tail revenue",
		Args:    namedArgs("CONFIG"),
	}
	flags := addConfigFlags(cmd)
	var options app.Options
	cmd.Flags().BoolVar(&options.Finish, "finish", false, "like --drain, and then close every open window, as at the end of a batch")
	cmd.Flags().BoolVar(&options.Drain, "drain", false, "process what the inputs hold now, through every repartition, then commit and exit")
	cmd.Flags().StringVar(&options.Tail, "tail", "", "print the committed records of this `TOPIC`, from its beginning")
	consent := addConsentFlags(cmd)
	cmd.Flags().BoolVar(&options.Watch, "watch", false, "deploy the file whenever it, a module or a source folder changes")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cfg, err := flags.load(args[0])
		if err != nil {
			return err
		}
		options.Output, options.Sets, options.Consent = cmd.OutOrStdout(), flags.sets, *consent
		return app.Run(cmd.Context(), cfg, options, logging.New(cmd.ErrOrStderr(), cfg.Settings))
	}
	return cmd
}
