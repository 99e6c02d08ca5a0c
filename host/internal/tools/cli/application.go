package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/external/kafka"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
)

// application is what the commands about a whole application work with.
type application struct {
	cfg     *config.Config
	cluster *kafka.Cluster
}

// withApplication calls work with the pipeline at path and its cluster.
func (f *configFlags) withApplication(cmd *cobra.Command, path string, work func(application) error) (err error) {
	var a application
	if a.cfg, err = f.load(path); err != nil {
		return err
	}
	if a.cluster, err = kafka.Connect(cmd.Context(), a.cfg.Settings, logging.New(cmd.ErrOrStderr(), a.cfg.Settings)); err != nil {
		return err
	}
	return errors.Join(work(a), a.cluster.Close())
}
