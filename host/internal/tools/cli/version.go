package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

// releaseVersion is set by the linker in release builds.
var releaseVersion string

type versionReport struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func currentVersion() versionReport {
	report := versionReport{Version: "(devel)", Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if releaseVersion != "" {
		report.Version = releaseVersion
	} else if build, ok := debug.ReadBuildInfo(); ok && build.Main.Version != "" {
		report.Version = build.Main.Version
	}
	return report
}

func newVersionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version", Args: namedArgs()}
	asJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		report := currentVersion()
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), report)
		}
		_, err := fmt.Fprintln(cmd.OutOrStdout(), "wasmstreams", report.Version, report.Go, report.Platform)
		return err
	}
	return cmd
}
