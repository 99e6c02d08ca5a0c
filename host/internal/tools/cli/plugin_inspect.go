package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
	"github.com/wasmstreams/wasmstreams/host/internal/tools/toolchain"
)

type moduleReport struct {
	Redpanda   bool     `json:"redpanda,omitempty"`
	ABIVersion int      `json:"abi_version"`
	Roles      []string `json:"roles"`
	Bytes      int      `json:"bytes"`
	SHA256     string   `json:"sha256"`
	Imports    []string `json:"imports"`
}

func newPluginInspectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "inspect FILE",
		Short: "Show a module's ABI version, roles, imports and digest",
		Args:  namedArgs("FILE"),
	}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		report, err := inspectModule(args[0])
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), report)
		}
		_, err = fmt.Fprint(cmd.OutOrStdout(), report)
		return err
	}
	return cmd
}

func inspectModule(path string) (moduleReport, error) {
	if isFolder(path) {
		return moduleReport{}, usageErrorf("%s is a folder; `wasmstreams plugin build` makes a module from it", path)
	}
	if toolchain.IsScript(path) {
		return moduleReport{}, usageErrorf("%s is a script; `wasmstreams plugin build` makes a module from it", path)
	}
	module, err := os.ReadFile(path)
	if err != nil {
		return moduleReport{}, usageError{err}
	}
	described, err := plugin.Describe(module)
	if err != nil {
		return moduleReport{}, fmt.Errorf("%s: %w", path, err)
	}
	return moduleReport{
		Redpanda:   described.Transform,
		ABIVersion: described.ABIVersion,
		Roles:      roleNames(described.Roles),
		Bytes:      len(module),
		SHA256:     plugin.Digest(module),
		Imports:    append([]string{}, described.Imports...),
	}, nil
}

func (r moduleReport) String() string {
	var text strings.Builder
	if r.Redpanda {
		text.WriteString("Built for    Redpanda Data Transforms\n")
	}
	fmt.Fprintf(&text, "ABI version  %d\nRoles        %s\nSize         %d bytes\nSHA-256      %s\nImports      %d\n",
		r.ABIVersion, strings.Join(r.Roles, ", "), r.Bytes, r.SHA256, len(r.Imports))
	for _, name := range r.Imports {
		fmt.Fprintf(&text, "  %s\n", logging.Printable(name))
	}
	return text.String()
}
