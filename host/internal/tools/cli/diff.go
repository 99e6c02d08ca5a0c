package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/host/internal/app"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/change"
	"github.com/wasmstreams/wasmstreams/host/internal/engine/swap"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
)

// errChanges ends `diff --exit-code` with exitChanges.
var errChanges = errors.New("the file would change the application")

func newDiffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff CONFIG",
		Short: "Say what a file would do to the application and its state",
		Long: `Say what a file would do to the application and its state, whether that runs or is stopped.
It tries every migration, and changes nothing. Exits 1 if the file would be refused.`,
		Example: "  wasmstreams diff pipeline.yaml",
		Args:    namedArgs("CONFIG"),
	}
	flags, consent, asJSON := addConfigFlags(cmd), addConsentFlags(cmd), addJSONFlag(cmd)
	exitCode := cmd.Flags().Bool("exit-code", false, "exit 3 if the file would be accepted, and would change anything")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cfg, err := flags.load(args[0])
		if err != nil {
			return err
		}
		preview, err := app.Preview(cmd.Context(), cfg, *consent, logging.New(cmd.ErrOrStderr(), cfg.Settings))
		if err != nil {
			return err
		}
		if !*asJSON {
			printPreview(cmd.OutOrStdout(), preview)
		} else if err := printJSON(cmd.OutOrStdout(), preview); err != nil {
			return err
		}
		switch {
		case slices.ContainsFunc(preview.State, func(v change.Verdict) bool { return v.Fate == change.Refused }):
			return errors.New("the file would be refused")
		case *exitCode && preview.Changes:
			return errChanges
		}
		return nil
	}
	return cmd
}

func printPreview(w io.Writer, p swap.Preview) {
	state := "stopped"
	if p.Running {
		state = "running"
	}
	switch {
	case p.Over == 0:
		fmt.Fprintf(w, "The application is %s, and has no deployment on record to compare nodes with.\n", state)
	case p.Changes:
		fmt.Fprintf(w, "The application is %s, at deployment %d.\n", state, p.Over)
	default:
		fmt.Fprintf(w, "The application is %s, at deployment %d. The file changes nothing.\n", state, p.Over)
	}
	var nodes, verdicts [][]any
	for _, node := range p.Nodes {
		nodes = append(nodes, []any{node.Node, node.Change})
	}
	printSection(w, "NODE\tCHANGE", nodes)
	for _, v := range p.State {
		detail := strings.Join(v.Reasons, "; ")
		if v.Fate == change.Refused {
			detail = "see below"
		}
		verdicts = append(verdicts, []any{v.Kind, v.Name, v.Fate, detail})
	}
	printSection(w, "KIND\tNAME\tFATE\tDETAIL", verdicts)
	if refusal := (&change.Review{Verdicts: p.State}).Err(); refusal != nil {
		fmt.Fprintf(w, "\n%s\n", printableLines(refusal.Error()))
	} else if p.Irreversible != "" {
		fmt.Fprintf(w, "\nThis could not be rolled back, since %s.\n", logging.Printable(p.Irreversible))
	}
}
