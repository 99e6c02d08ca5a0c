package plugin

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wasmstreams/wasmstreams/abi"
	"github.com/wasmstreams/wasmstreams/host/internal/support/script"
	"github.com/wasmstreams/wasmstreams/runtime"
)

var roleExports = map[abi.Role]string{
	abi.RoleDeserializer: abi.ExportDeserialize,
	abi.RoleSerializer:   abi.ExportSerialize,
	abi.RoleProcessor:    abi.ExportProcess,
	abi.RoleHandler:      abi.ExportHandleError,
	abi.RoleMigration:    abi.ExportMigrate,
}

// An unknown export with a reserved name is refused. Otherwise a plugin that misspelt ws_init would run without its
// config.
var (
	reservedExport = regexp.MustCompile(`^(ws|wasmstreams)_`)
	versionMarker  = regexp.MustCompile(`^` + abi.MarkerPrefix + `[0-9]+$`)
)

// Interface is what a module offers and needs.
type Interface struct {
	// Transform marks a module for Redpanda Data Transforms. ABIVersion is then that of Redpanda's ABI.
	Transform  bool
	ABIVersion int
	Roles      []abi.Role
	// Imports lists the module's imports, each as MODULE.NAME.
	Imports []string
}

// Has reports whether the module can fill role.
func (i Interface) Has(role abi.Role) bool { return slices.Contains(i.Roles, role) }

// Describe checks that wasm is a plugin, without compiling it.
func Describe(wasm []byte) (Interface, error) {
	if bundle, err := script.Read(wasm); err != nil {
		return Interface{}, err
	} else if bundle != nil {
		return Interface{ABIVersion: abi.Version, Roles: bundle.Roles}, nil
	}
	module, err := runtime.Inspect(wasm)
	if err != nil {
		return Interface{}, err
	}
	if transform, err := describeTransform(module); transform.Transform || err != nil {
		return transform, err
	}
	if _, command := module.Exports["_start"]; command {
		return Interface{}, errors.New("the module is a command (it exports _start), and a plugin is a library; " +
			"build it with `wasmstreams plugin build`, or as a reactor (Go: -buildmode=c-shared; C: -mexec-model=reactor; Rust: a cdylib)")
	}
	var described Interface
	if described.ABIVersion, err = abiVersion(module); err != nil {
		return Interface{}, err
	}
	if described.Roles, err = roles(module); err != nil {
		return Interface{}, err
	}
	described.Imports = importNames(module)
	return described, nil
}

func importNames(module runtime.Interface) (names []string) {
	for _, imported := range module.Imports {
		names = append(names, imported.Module+"."+imported.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func abiVersion(module runtime.Interface) (int, error) {
	version := 0
	for name := range module.Exports {
		if number, marked := strings.CutPrefix(name, abi.MarkerPrefix); marked {
			if n, err := strconv.Atoi(number); err == nil {
				version = max(version, n)
			}
		}
	}
	switch {
	case version == 0:
		return 0, fmt.Errorf("the module is not a wasmstreams plugin: it does not export %s%d; build it with an SDK (`wasmstreams plugin new`)", abi.MarkerPrefix, abi.Version)
	case version > abi.Version:
		return 0, fmt.Errorf("the module needs ABI version %d, and this release has version %d; upgrade wasmstreams, or build the plugin with this release's SDK", version, abi.Version)
	}
	return version, nil
}

func roles(module runtime.Interface) ([]abi.Role, error) {
	if !module.ExportsMemory {
		return nil, errors.New(`the module does not export its memory; export it as "memory"`)
	}
	if _, found := module.Exports[abi.ExportBuffer]; !found {
		return nil, fmt.Errorf("the module does not export %s, so it cannot be given records; export it, as every SDK does", abi.ExportBuffer)
	}
	var found []abi.Role
	names := []string{abi.ExportBuffer, abi.ExportInit}
	for role, name := range roleExports {
		if _, exported := module.Exports[name]; exported {
			found, names = append(found, role), append(names, name)
		}
	}
	want := runtime.Signature{Params: []runtime.ValueType{runtime.I32}, Results: []runtime.ValueType{runtime.I32}}
	for _, name := range names {
		if got, exported := module.Exports[name]; exported && !got.Equal(want) {
			return nil, fmt.Errorf("the export %s has the wrong signature %s; declare it as %s", name, got, want)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(module.Exports)) {
		if reservedExport.MatchString(name) && !versionMarker.MatchString(name) && !slices.Contains(names, name) {
			return nil, fmt.Errorf("the module exports %.100q, and names that begin with ws_ or wasmstreams_ are reserved; "+
				"check its spelling, stop exporting it, or upgrade wasmstreams if a newer ABI has it", name)
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("the module has no role; export %s, %s, %s, %s or %s",
			abi.ExportProcess, abi.ExportDeserialize, abi.ExportSerialize, abi.ExportHandleError, abi.ExportMigrate)
	}
	slices.Sort(found)
	return found, nil
}
