package harness

import (
	"slices"
	"strings"
	"testing"
)

// Commands maps each command of the binary, as in "plugin swap", to its long
// flags. The program itself is "". It asks as a shell's completion does.
func Commands(t testing.TB) map[string][]string {
	t.Helper()
	offered := func(command, typed string) (names []string) {
		args := slices.Concat([]string{"__complete"}, strings.Fields(command), []string{typed})
		output, err := Command(t, "", args...).Output()
		Check(t, err)
		for line := range strings.Lines(string(output)) {
			if name, _, described := strings.Cut(line, "\t"); described && strings.HasPrefix(name, "-") == (typed != "") {
				names = append(names, name)
			}
		}
		return names
	}
	all := map[string][]string{}
	var visit func(command string)
	visit = func(command string) {
		all[command] = offered(command, "--")
		if command == "help" || command == "completion" {
			return
		}
		for _, member := range offered(command, "") {
			visit(strings.TrimSpace(command + " " + member))
		}
	}
	visit("")
	if !slices.Contains(all["plugin swap"], "--rebuild") {
		t.Fatalf("found only %v", all)
	}
	return all
}
