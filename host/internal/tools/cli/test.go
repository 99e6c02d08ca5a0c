package cli

import (
	"fmt"
	"io"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
	"github.com/wasmstreams/wasmstreams/host/internal/tools/pipetest"
)

type testReport struct {
	Passed int               `json:"passed"`
	Failed int               `json:"failed"`
	Tests  []pipetest.Result `json:"tests"`
}

func newTestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test [PATH...]",
		Short: "Run YAML test cases through a pipeline, with no broker",
		Long: `Run YAML test cases through a pipeline, with no broker.

A PATH is a file of test cases, or a folder to search for *.test.yaml. The default is the working directory.`,
		Example: "  wasmstreams test pipeline.test.yaml",
	}
	flags, asJSON := addConfigFlags(cmd), addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		paths, err := pipetest.Find(args)
		if err != nil {
			return usageError{err}
		}
		files, errs := make([]*pipetest.File, len(paths)), make([]error, len(paths))
		for i, path := range paths {
			files[i], errs[i] = pipetest.Read(path, flags.sets)
		}
		if err := config.Join(errs...); err != nil {
			return err
		}

		var report testReport
		out := cmd.OutOrStdout()
		add := func(result pipetest.Result) {
			report.Tests = append(report.Tests, result)
			if result.Passed {
				report.Passed++
			} else {
				report.Failed++
			}
			if !*asJSON {
				printTestResult(out, result)
			}
		}
		for _, file := range files {
			if err := file.Run(cmd.Context(), testLogger(cmd.ErrOrStderr(), file.Config.Settings), add); err != nil {
				return err
			}
		}
		if !*asJSON {
			fmt.Fprintf(out, "%d passed, %d failed\n", report.Passed, report.Failed)
		} else if err := printJSON(out, report); err != nil {
			return err
		}
		if report.Failed > 0 {
			return fmt.Errorf("%d of %d tests failed", report.Failed, len(report.Tests))
		}
		return nil
	}
	return cmd
}

func printTestResult(w io.Writer, result pipetest.Result) {
	verdict := "FAIL"
	if result.Passed {
		verdict = "ok  "
	}
	lines := []string{fmt.Sprintf("%s  %s: %s", verdict, result.File, logging.Printable(result.Name))}
	for _, problem := range result.Problems {
		lines = append(lines, fmt.Sprintf("  %s:%d:%d: %s", result.File, problem.Line, problem.Column, strings.ReplaceAll(problem.Message, "\n", "\n  ")))
		for _, line := range problem.Diff {
			lines = append(lines, "    "+line)
		}
	}
	fmt.Fprintln(w, printableLines(strings.Join(lines, "\n")))
}

// testLogger leaves out that tasks start and stop, which they do for every test.
func testLogger(w io.Writer, s config.Settings) *slog.Logger {
	for _, component := range []string{"stream", "state", "global"} {
		if _, set := s.LogLevels[component]; !set && s.LogLevel == slog.LevelInfo {
			s.LogLevels[component] = slog.LevelWarn
		}
	}
	return logging.New(w, s)
}
