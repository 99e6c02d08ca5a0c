package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/external/kafka/embedded"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
)

func newBrokerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "broker",
		Short: "Run the embedded broker alone, for trying several instances",
		Long: `Run the embedded broker alone, on loopback, until a signal.

It prints its address once it is ready. Give that to bootstrap.servers.`,
		Args: namedArgs(),
	}
	port := cmd.Flags().Uint16("port", 9092, "listen on port `N`; 0 takes a free one")
	dir := cmd.Flags().String("dir", embedded.Dir(".wasmstreams"), "keep the topics in `DIR`")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		broker, err := embedded.Start(*dir, int(*port), logging.New(cmd.ErrOrStderr(), config.Settings{}))
		if err != nil {
			return err
		}
		fmt.Fprintln(cmd.OutOrStdout(), broker.Address())
		<-cmd.Context().Done()
		return broker.Close()
	}
	return cmd
}
