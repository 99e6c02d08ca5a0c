package cli

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/app"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/change"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/swap"
	"github.com/wasmstreams/wasmstreams/host/internal/external/api"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
)

func newDeployCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "deploy TARGET CONFIG",
		Short: "Put a whole changed pipeline live on every running instance",
		Long: "Put a whole changed pipeline live on every running instance, and wait out its probation.\nExits 1 if it is refused or rolled back.\n\n" +
			targetHelp,
		Example: "  wasmstreams deploy http://orders-0:8484 pipeline.yaml",
		Args:    namedArgs("TARGET", "CONFIG"),
	}
	flags, consent, asJSON := addConfigFlags(cmd), addConsentFlags(cmd), addJSONFlag(cmd)
	cmd.Flags().Int64("if-current", 0, "deploy only if the deployment with this `VERSION` is live now")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// With a URL as TARGET, --set is for CONFIG alone.
		targetFlags := flags
		if strings.Contains(args[0], "://") {
			targetFlags = &configFlags{}
		}
		client, err := targetFlags.connect(args[0])
		if err != nil {
			return err
		}
		cfg, err := flags.load(args[1])
		if err != nil {
			return err
		}
		pipeline, err := app.Load(cmd.Context(), cfg, logging.New(cmd.ErrOrStderr(), cfg.Settings))
		if err != nil {
			return err
		}
		defer pipeline.Close()
		query := consentQuery(*consent)
		query.Set("application", cfg.Settings.ApplicationID)
		passFlag(cmd, "if-current", query)
		fmt.Fprintln(cmd.ErrOrStderr(), "Deploying, and waiting for every instance to pass probation")
		var result api.SwapResult
		if err := client.Deploy(cmd.Context(), query.Encode(), swap.BundleOf(cfg, pipeline.Versions), cfg.SettingDigests(), &result); err != nil {
			return adviseOnToken(err)
		}
		return reportSwap(cmd, result, *asJSON)
	}
	return cmd
}

// addConsentFlags gives a command the flags that accept what a change would otherwise be refused for.
func addConsentFlags(cmd *cobra.Command) *change.Consent {
	consent := new(change.Consent)
	cmd.Flags().StringArrayVar(&consent.DroppedStores, "allow-dropped-store", nil, "go ahead although the store `NAME` has gone from the file (repeatable)")
	cmd.Flags().BoolVar(&consent.Unread, "allow-unread", false, "let records that wait in a repartition meet the changed nodes, or be dropped with it")
	return consent
}

func consentQuery(consent change.Consent) url.Values {
	return url.Values{"allow_dropped_stores": {strings.Join(consent.DroppedStores, " ")}, "allow_unread": {strconv.FormatBool(consent.Unread)}}
}

// passFlag sends a flag that was given, whatever its value. An empty one, from a variable that is not set, must not turn a check off.
func passFlag(cmd *cobra.Command, name string, query url.Values) {
	if flag := cmd.Flags().Lookup(name); flag.Changed {
		query.Set(strings.ReplaceAll(name, "-", "_"), flag.Value.String())
	}
}
