package cli

import "github.com/spf13/cobra"

func newPluginCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "plugin", Short: "Write, build and inspect plugins"}
	cmd.AddCommand(
		newPluginNewCommand(),
		newPluginBuildCommand(),
		newPluginInspectCommand(),
	)
	return cmd
}
