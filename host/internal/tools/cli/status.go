package cli

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/external/api"
	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
)

func newStatusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status TARGET",
		Short: "Show whether an instance is healthy, and why not",
		Long:  "Show an instance's health, tasks, nodes and plugins, and the rest of its group in brief.\n\n" + targetHelp,
		Args:  namedArgs("TARGET"),
	}
	flags, asJSON := addConfigFlags(cmd), addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := flags.connect(args[0])
		if err != nil {
			return err
		}
		if *asJSON {
			var status api.Status
			if err := ask(cmd.Context(), client, "/v1/status", &status); err != nil {
				return err
			}
			return printJSON(cmd.OutOrStdout(), status)
		}
		var fleet api.Fleet
		if err := ask(cmd.Context(), client, "/v1/fleet", &fleet); err != nil {
			return err
		}
		if len(fleet.Instances) == 0 || fleet.Instances[0].Status == nil {
			return errors.New("what answers there is not a wasmstreams instance")
		}
		printStatus(cmd.OutOrStdout(), fleet.Instances[0].Status)
		printOtherInstances(cmd.OutOrStdout(), fleet.Instances[1:])
		return nil
	}
	return cmd
}

func printStatus(w io.Writer, s *api.Status) {
	fmt.Fprintln(w, logging.Printable(fmt.Sprintf("%s at %s is %s, with a lag of %d.", s.Application, s.Endpoint, s.State, s.Lag)))
	for _, problem := range s.Problems {
		fmt.Fprintln(w, " ", logging.Printable(problem))
	}
	for _, broker := range s.UnreachableBrokers {
		fmt.Fprintln(w, "  it cannot connect to the broker", logging.Printable(broker))
	}
	r := s.Records
	fmt.Fprintf(w, "In %v: %d in, %d out, %d skipped, %d dead-lettered, %d late; %d commits, %d aborts.\n",
		s.Time.Sub(s.Started).Round(time.Second), r.In, r.Out, r.Skipped, r.DeadLettered, r.Late, s.Commits, s.Aborts)

	var tasks, globals, nodes, plugins [][]any
	for _, t := range s.Tasks {
		role := "active"
		if t.Standby {
			role = "standby"
		}
		tasks = append(tasks, []any{t.ID, role, t.State, t.Thread, t.Lag, t.RestoreRemaining})
	}
	for _, g := range s.Globals {
		globals = append(globals, []any{g.Name, g.Loaded, g.Lag})
	}
	for _, n := range s.Nodes {
		nodes = append(nodes, []any{n.ID, n.In, n.Out, n.Skipped, n.DeadLettered, n.Late})
	}
	for _, p := range s.Plugins {
		spent := time.Duration(p.Seconds * float64(time.Second)).Round(time.Millisecond)
		plugins = append(plugins, []any{p.Name, shortDigest(p.SHA256), p.Records, spent, p.Errors})
	}
	printSection(w, "TASK\tROLE\tSTATE\tTHREAD\tLAG\tTO-RESTORE", tasks)
	printSection(w, "GLOBAL\tLOADED\tLAG", globals)
	printSection(w, "NODE\tIN\tOUT\tSKIPPED\tDEAD-LETTERED\tLATE", nodes)
	printSection(w, "PLUGIN\tSHA256\tRECORDS\tTIME\tERRORS", plugins)
}

func printOtherInstances(w io.Writer, others []api.FleetInstance) {
	var rows [][]any
	for _, other := range others {
		s := other.Status
		if s == nil {
			rows = append(rows, []any{other.Endpoint, "unreachable", "", "", other.Error})
			continue
		}
		var active []plan.TaskID
		for _, t := range s.Tasks {
			if !t.Standby {
				active = append(active, t.ID)
			}
		}
		rows = append(rows, []any{other.Endpoint, s.State, s.Lag, taskRanges(active), strings.Join(s.Problems, "; ")})
	}
	printSection(w, "OTHER-INSTANCE\tSTATE\tLAG\tACTIVE\tPROBLEMS", rows)
}
