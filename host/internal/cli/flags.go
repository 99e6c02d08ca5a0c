package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/config"
)

// usageError is a mistake on the command line.
type usageError struct{ error }

func usageErrorf(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// namedArgs requires exactly the arguments named, and says which is missing.
func namedArgs(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) < len(names):
			return usageErrorf("missing %s", strings.Join(names[len(args):], " and "))
		case len(args) > len(names):
			return usageErrorf("unexpected argument %q", args[len(names)])
		}
		return nil
	}
}

// configFlags holds the flags of every command that takes CONFIG.
type configFlags struct{ sets []string }

func addConfigFlags(cmd *cobra.Command) *configFlags {
	flags := new(configFlags)
	cmd.Flags().StringArrayVar(&flags.sets, "set", nil, "override a setting, as `SETTING=VALUE` (repeatable)")
	return flags
}

func (f *configFlags) load(path string) (*config.Config, error) {
	return config.Load(path, f.sets)
}

// addJSONFlag gives a report its --json flag.
func addJSONFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print the report as JSON")
}

func printJSON(w io.Writer, report any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(report)
}
