package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/swap"
	"github.com/wasmstreams/wasmstreams/host/internal/external/api"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
)

func newPluginSwapCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "swap TARGET NAME FILE",
		Short: "Replace a plugin on every running instance",
		Long: "Replace a plugin on every running instance, and wait out its probation. Exits 1 on a rollback.\n\n" +
			targetHelp + "\n" + candidateHelp,
		Example: "  wasmstreams plugin swap pipeline.yaml enrich enrich.wasm",
	}
	flags, asJSON := addCandidateFlags(cmd), addJSONFlag(cmd)
	rebuild := cmd.Flags().Bool("rebuild", false, "replay the topics of the globals that the plugin feeds, even if it has not changed")
	cmd.Flags().String("if-current", "", "swap only if the plugin has this `SHA256` now")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		query := url.Values{}
		if *rebuild {
			query.Set("rebuild", "true")
		}
		passFlag(cmd, "if-current", query)
		candidate, err := flags.prepare(cmd, args)
		if err != nil {
			return err
		}
		fmt.Fprintln(cmd.ErrOrStderr(), "Swapping, and waiting for every instance to pass probation")
		var result api.SwapResult
		if err := candidate.send(cmd.Context(), http.MethodPut, "", query, &result); err != nil {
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
		printInstances(cmd.OutOrStdout(), result.Entry)
	}
	switch result.Outcome {
	case swap.Live:
		return err
	case swap.RolledBack:
		return fmt.Errorf("version %d was rolled back: %s", result.Sequence, result.Reason)
	case swap.Waiting:
		return fmt.Errorf("version %d is live, but an instance takes no tasks until its files have changed: %s", result.Sequence, result.Reason)
	case swap.Failed:
		return fmt.Errorf("version %d does not run on every instance: %s", result.Sequence, result.Reason)
	case swap.Replaced:
		return fmt.Errorf("version %d was replaced by another before it had passed probation", result.Sequence)
	}
	return errors.New("not every instance has answered; the version stands, and they take it when they can\n  see `wasmstreams " + historyCommand(result.Entry) + "`")
}

func historyCommand(e swap.Entry) string {
	if e.Plugin == "" {
		return "history"
	}
	return "plugin history"
}

// versionName is as in `enrich version 3`.
func versionName(e swap.Entry) string {
	return fmt.Sprintf("%s version %d", cmp.Or(e.Plugin, "pipeline"), e.Sequence)
}

func printInstances(w io.Writer, e swap.Entry) {
	fmt.Fprintln(w, logging.Printable(fmt.Sprintf("%s (sha256 %s): %s", versionName(e), e.Digest, stateText(e.Outcome))))
	var rows [][]any
	for _, instance := range e.Instances {
		state := stateText(instance.State)
		if instance.Error != "" {
			state += ": " + instance.Error
		}
		rows = append(rows, []any{instance.Process, instance.Endpoint, state})
	}
	printTable(w, "INSTANCE\tENDPOINT\tSTATE", rows)
}

func stateText(state swap.State) string { return strings.ReplaceAll(string(state), "_", " ") }
