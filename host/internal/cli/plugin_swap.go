package cli

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/api"
	"github.com/wasmstreams/wasmstreams/host/internal/logging"
	"github.com/wasmstreams/wasmstreams/host/internal/swap"
	"github.com/wasmstreams/wasmstreams/host/internal/toolchain"
)

const candidateHelp = "FILE is a module, or a folder of source to build. It may be left out with --config."

// candidateFlags reads the arguments that swap and shadow share.
type candidateFlags struct {
	*configFlags
	config, node string
}

func addCandidateFlags(cmd *cobra.Command) *candidateFlags {
	f := &candidateFlags{configFlags: addConfigFlags(cmd)}
	cmd.Flags().StringVar(&f.config, "config", "", "replace the plugin's config with this YAML or JSON `FILE`")
	cmd.Flags().StringVar(&f.node, "node", "", "with --config, replace the config of this processor or global `NODE` instead")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if f.node != "" && f.config == "" {
			return usageErrorf("--node needs --config")
		}
		if f.config != "" && len(args) < 3 {
			return namedArgs("TARGET", "NAME")(cmd, args)
		}
		return namedArgs("TARGET", "NAME", "FILE")(cmd, args)
	}
	return f
}

// upload sends the candidate to a route of the plugin that args name.
func (f *candidateFlags) upload(cmd *cobra.Command, args []string, method, route string, query url.Values, result any) error {
	client, err := f.connect(args[0])
	if err != nil {
		return err
	}
	var candidate swap.Candidate
	if f.config != "" {
		if candidate.Config, err = os.ReadFile(f.config); err != nil {
			return usageError{err}
		}
	}
	if len(args) > 2 {
		if info, err := os.Stat(args[2]); err == nil && info.IsDir() {
			if candidate.Module, err = toolchain.Build(cmd.Context(), args[2]); err != nil {
				return err
			}
		} else if candidate.Module, err = os.ReadFile(args[2]); err != nil {
			return usageError{err}
		}
	}
	if f.node != "" {
		query.Set("node", f.node)
	}
	return adviseOnToken(client.Upload(cmd.Context(), method, pluginPath(args[1])+route+"?"+query.Encode(), candidate, result))
}

func pluginPath(name string) string { return "/v1/plugins/" + url.PathEscape(name) }

func newPluginSwapCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "swap TARGET NAME FILE",
		Short: "Replace a plugin on every running instance",
		Long: "Replace a plugin on every running instance, and wait out its probation. Exits 1 on a rollback.\n\n" +
			targetHelp + "\n" + candidateHelp,
		Example: "  wasmstreams plugin swap pipeline.yaml enrich enrich.wasm",
	}
	flags, asJSON := addCandidateFlags(cmd), addJSONFlag(cmd)
	rebuild := cmd.Flags().Bool("rebuild", false, "replay the topics of the globals that the plugin feeds, while the old ones serve")
	ifCurrent := cmd.Flags().String("if-current", "", "swap only if the plugin has this `SHA256` now")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query := url.Values{}
		if *rebuild {
			query.Set("rebuild", "true")
		}
		// An empty one, from a variable that is not set, must not turn the check off.
		if cmd.Flags().Changed("if-current") {
			query.Set("if_current", *ifCurrent)
		}
		fmt.Fprintln(cmd.ErrOrStderr(), "Swapping, and waiting for every instance to pass probation")
		var result api.SwapResult
		if err := flags.upload(cmd, args, "PUT", "", query, &result); err != nil {
			return err
		}
		return reportSwap(cmd, result, *asJSON)
	}
	return cmd
}

// reportSwap prints result, and returns an error unless the version is live.
func reportSwap(cmd *cobra.Command, result api.SwapResult, asJSON bool) error {
	for _, warning := range result.Warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), logging.Printable(warning))
	}
	var err error
	if asJSON {
		err = printJSON(cmd.OutOrStdout(), result)
	} else {
		err = printInstances(cmd.OutOrStdout(), result.Entry)
	}
	switch result.Outcome {
	case swap.Live:
		return err
	case swap.RolledBack:
		return fmt.Errorf("version %d was rolled back: %s", result.Sequence, result.Reason)
	case swap.Failed:
		return fmt.Errorf("version %d does not run on every instance: %s", result.Sequence, result.Reason)
	case swap.Replaced:
		return fmt.Errorf("version %d was replaced by another swap before it had passed probation", result.Sequence)
	}
	return errors.New("not every instance has answered; the version stands, and they take it when they can\n  see `wasmstreams plugin history`")
}

func printInstances(w io.Writer, e swap.Entry) error {
	fmt.Fprintf(w, "%s version %d (sha256 %s): %s\n", logging.Printable(e.Plugin), e.Sequence, logging.Printable(e.Digest), stateText(e.Outcome))
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "INSTANCE\tENDPOINT\tSTATE")
	for _, instance := range e.Instances {
		state := stateText(instance.State)
		if instance.Error != "" {
			state += ": " + logging.Printable(instance.Error)
		}
		fmt.Fprintf(table, "%s\t%s\t%s\n", logging.Printable(instance.Process), logging.Printable(instance.Endpoint), state)
	}
	return table.Flush()
}

func stateText(state swap.State) string {
	return logging.Printable(strings.ReplaceAll(string(state), "_", " "))
}
