package cli

import "github.com/spf13/cobra"

func newGroupCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "group", Short: "Look at an application's consumer group"}
	cmd.AddCommand(newGroupDescribeCommand(), newGroupHistoryCommand())
	return cmd
}
