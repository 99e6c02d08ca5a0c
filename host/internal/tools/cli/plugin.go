package cli

import (
	"net/url"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/abi"
)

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

func pluginPath(name string) string { return "/v1/plugins/" + url.PathEscape(name) }

func roleNames(roles []abi.Role) []string {
	names := make([]string, len(roles))
	for i, role := range roles {
		names[i] = string(role)
	}
	return names
}
