package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/scaffold"
)

func newPluginNewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "new DIR --lang LANGUAGE",
		Short: "Write a working plugin, with its SDK and a pipeline that runs it",
		Args:  namedArgs("DIR"),
	}
	language := addChoiceFlag(cmd, "lang", "", scaffold.Languages())
	role := addChoiceFlag(cmd, "role", string(abi.RoleProcessor), roleNames(scaffold.Roles))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		for _, flag := range []*choiceFlag{language, role} {
			if err := flag.check(); err != nil {
				return err
			}
		}
		if err := scaffold.Plugin(args[0], language.chosen, abi.Role(role.chosen)); err != nil {
			return err
		}
		printNextStep(cmd, fmt.Sprintf("a %s in %s", role.chosen, language.chosen), args[0], "output")
		return nil
	}
	return cmd
}

// choiceFlag is a flag that takes one of a few words.
type choiceFlag struct {
	name, chosen string
	choices      []string
}

func addChoiceFlag(cmd *cobra.Command, name, preset string, choices []string) *choiceFlag {
	flag := &choiceFlag{name: name, choices: choices}
	cmd.Flags().StringVar(&flag.chosen, name, preset, "one of "+strings.Join(choices, ", "))
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
	return flag
}

func (f *choiceFlag) check() error {
	if !slices.Contains(f.choices, f.chosen) {
		return usageErrorf("--%s must be one of %s", f.name, strings.Join(f.choices, ", "))
	}
	return nil
}

func roleNames(roles []abi.Role) []string {
	names := make([]string, len(roles))
	for i, role := range roles {
		names[i] = string(role)
	}
	return names
}
