package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/config"
	"github.com/wasmstreams/wasmstreams/host/internal/kafka"
	"github.com/wasmstreams/wasmstreams/host/internal/logging"
	"github.com/wasmstreams/wasmstreams/host/internal/topology"
)

func newGroupCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "group", Short: "Look at an application's consumer group"}
	cmd.AddCommand(newGroupDescribeCommand(), newGroupHistoryCommand())
	return cmd
}

// application is what the commands about a whole application work with.
type application struct {
	cfg     *config.Config
	topo    *topology.Topology
	cluster *kafka.Cluster
}

// withApplication calls work with the pipeline at path and its cluster.
func (f *configFlags) withApplication(cmd *cobra.Command, path string, work func(application) error) (err error) {
	var a application
	if a.cfg, err = f.load(path); err != nil {
		return err
	}
	if a.topo, err = topology.Build(a.cfg); err != nil {
		return err
	}
	if a.cluster, err = kafka.Connect(cmd.Context(), a.cfg.Settings, logging.New(cmd.ErrOrStderr(), a.cfg.Settings)); err != nil {
		return err
	}
	return errors.Join(work(a), a.cluster.Close())
}

// printColumns prints rows, if there are any, under a blank line and a heading
// of words. A cell that is empty or a nil offset shows as a dash.
func printColumns(w io.Writer, heading string, rows [][]any) {
	if len(rows) == 0 {
		return
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "\n%s\n", strings.ReplaceAll(heading, " ", "\t"))
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			if offset, ok := cell.(*int64); !ok {
				cells[i] = logging.Printable(fmt.Sprint(cell))
			} else if offset != nil {
				cells[i] = fmt.Sprint(*offset)
			}
			if cells[i] == "" {
				cells[i] = "-"
			}
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	table.Flush()
}
