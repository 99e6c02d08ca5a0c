package cli

import (
	"context"
	"fmt"
	"net/url"
	"os"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/swap"
	"github.com/wasmstreams/wasmstreams/host/internal/external/api"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
	"github.com/wasmstreams/wasmstreams/host/internal/tools/toolchain"
)

const candidateHelp = "FILE is a module, a script, or a folder of source to build. It may be left out with --config."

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

// upload is a candidate that is ready to be sent.
type upload struct {
	client       *api.Client
	plugin, node string
	candidate    swap.Candidate
}

// prepare reads or builds the candidate that args name.
func (f *candidateFlags) prepare(cmd *cobra.Command, args []string) (u upload, err error) {
	u.plugin, u.node = args[1], f.node
	if u.client, err = f.connect(args[0]); err != nil {
		return u, err
	}
	if f.config != "" {
		if u.candidate.Config, err = os.ReadFile(f.config); err != nil {
			return u, usageErrorf("--config: %w", err)
		}
	}
	if len(args) < 3 {
		return u, nil
	}
	if isFolder(args[2]) || toolchain.IsScript(args[2]) {
		fmt.Fprintln(cmd.ErrOrStderr(), "Building", logging.Printable(args[2]))
		u.candidate.Module, err = toolchain.Build(cmd.Context(), args[2])
	} else if u.candidate.Module, err = os.ReadFile(args[2]); err != nil {
		err = usageError{err}
	}
	return u, err
}

// send calls a route of the plugin.
func (u upload) send(ctx context.Context, method, route string, query url.Values, result any) error {
	if u.node != "" {
		query.Set("node", u.node)
	}
	return adviseOnToken(u.client.Upload(ctx, method, pluginPath(u.plugin)+route+"?"+query.Encode(), u.candidate, result))
}
