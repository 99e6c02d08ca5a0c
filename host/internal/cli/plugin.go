package cli

import "github.com/spf13/cobra"

func newPluginCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "plugin", Short: "Write, build, inspect and swap plugins"}
	cmd.AddCommand(
		newPluginNewCommand(),
		newPluginBuildCommand(),
		newPluginInspectCommand(),
		newPluginSwapCommand(),
		newPluginRollbackCommand(),
		newPluginHistoryCommand(),
		newPluginShadowCommand(),
	)
	return cmd
}
