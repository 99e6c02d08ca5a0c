package cli

import (
	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/tools/repair"
)

func newRepairCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "repair CONFIG",
		Short: "Write this machine's stores back to changelogs that have lost records",
		Long: `Write this machine's stores back to changelogs that have lost records.

Stop every instance, and run it on each, with that instance's state.dir. It
changes only changelog partitions that are damaged, and only from a copy that
holds the last commit. It exits 1 while any is left.`,
		Args: namedArgs("CONFIG"),
	}
	flags := addConfigFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return flags.withApplication(cmd, args[0], func(a application) error {
			return repair.Run(cmd.Context(), a.cluster, a.cfg, cmd.OutOrStdout())
		})
	}
	return cmd
}
