package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/tools/scaffold"
)

func newPluginNewCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "new DIR --lang LANGUAGE",
		Short: "Write a working plugin, with its SDK and a pipeline that runs it",
		Args:  namedArgs("DIR"),
	}
	language := addChoiceFlag(cmd, "lang", "LANGUAGE", "", scaffold.Languages())
	role := addChoiceFlag(cmd, "role", "ROLE", string(abi.RoleProcessor), roleNames(scaffold.Roles))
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
