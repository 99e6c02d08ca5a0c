package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/engine/plugin"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
	"github.com/wasmstreams/wasmstreams/host/internal/tools/toolchain"
)

func newPluginBuildCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "build DIR",
		Short: "Build a plugin with its language's toolchain, and print the module's path",
		Args:  namedArgs("DIR"),
	}
	output := cmd.Flags().StringP("output", "o", "", "write the module to `FILE` (default DIR/plugin.wasm, or NAME.wasm beside a script)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		dir := args[0]
		defaultOutput := filepath.Join(dir, "plugin.wasm")
		if !isFolder(dir) {
			if !toolchain.IsScript(dir) {
				return usageErrorf("%q is not a folder: name the one that holds the plugin's source, or a script", dir)
			}
			defaultOutput = strings.TrimSuffix(dir, filepath.Ext(dir)) + ".wasm"
		}
		module, err := toolchain.Build(cmd.Context(), dir)
		if err != nil {
			return err
		}
		if _, err := plugin.Describe(module); err != nil {
			return fmt.Errorf("%s: %w", dir, err)
		}
		if *output == "" {
			*output = defaultOutput
		}
		if err := writeModule(*output, module); err != nil {
			return fmt.Errorf("cannot write %s: %w", *output, err)
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), logging.Printable(*output))
		return err
	}
	return cmd
}

// writeModule replaces a file in one step, since a running instance may be
// watching it. A link or a device is written through.
func writeModule(path string, module []byte) error {
	const mode = 0o644
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return os.WriteFile(path, module, mode)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".plugin-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(module)
	if err := errors.Join(err, file.Chmod(mode), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
