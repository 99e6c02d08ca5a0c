package cli

import (
	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/tools/jsonlines"
)

func newConsumeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "consume CONFIG TOPIC",
		Short: "Print a topic as JSON Lines",
		Long: `Print a topic's committed records as JSON Lines, from its beginning to where it
ends now, through the formats that CONFIG gives it. It joins no group.`,
	}
	flags := addTopicFlags(cmd)
	var output jsonlines.Output
	cmd.Flags().BoolVar(&output.Follow, "follow", false, "go on printing new records until a signal")
	cmd.Flags().BoolVar(&output.Raw, "raw", false, "use no format, and print records so that produce --records restores their bytes")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if output.Raw && flags.keyFormat+flags.valueFormat != "" {
			return usageErrorf("--raw prints bytes as they are, so it takes no --key-format or --value-format")
		}
		output.Text = cmd.OutOrStdout()
		return flags.withTopic(cmd, args, func(a topicAccess) error {
			return jsonlines.Consume(cmd.Context(), a.cluster, a.loader, a.topic, output)
		})
	}
	return cmd
}
