package toolchain

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

var (
	// A folder such as node_modules/.cache is no package.
	installedPath = regexp.MustCompile(`(^|/)node_modules/[^./]`)
	packageName   = regexp.MustCompile(`^(@[^/]+/)?[^./][^/]*`)
)

// An esbuildImport is an entry of the metafile. Path is the real one, from the script's folder.
// For an import with a computed name, it is a pattern from the importer's folder.
type esbuildImport struct {
	Path, Original string
	External       bool
}

// confinePackages refuses a bundle into which a package has brought a file that belongs to no package.
// That could be a secret. Entry is the script's absolute path.
func confinePackages(metafile, entry string) error {
	var meta struct {
		Inputs map[string]struct{ Imports []esbuildImport }
	}
	if err := json.Unmarshal([]byte(metafile), &meta); err != nil {
		return err
	}
	dir, files := filepath.Dir(entry), slices.Sorted(maps.Keys(meta.Inputs))
	// allowed has the files that were imported by name, and the folders of the user's own patterns.
	allowed := []string{withoutSuffix(filepath.Base(entry))}
	for _, file := range files {
		importer := withoutSuffix(file)
		for _, imported := range meta.Inputs[file].Imports {
			target := withoutSuffix(imported.Path)
			if start, _, isPattern := strings.Cut(imported.Path, "*"); imported.External && isPattern {
				target = filepath.Join(filepath.Dir(importer), filepath.Dir(start))
			} else if imported.External {
				continue
			}
			if isInstalled(target) || isNoFile(target) {
				continue
			}
			if !mayImport(dir, importer, imported.Original, target) {
				return fmt.Errorf("%s: %w", importer, leavesPackageError(target))
			}
			allowed = append(allowed, target)
		}
	}
	// The metafile does not say what a pattern has matched, which may have been a link.
	for _, file := range files {
		file = withoutSuffix(file)
		if !isInstalled(file) && !isNoFile(file) && !slices.ContainsFunc(allowed, func(place string) bool { return isWithin(place, file) }) {
			return leavesPackageError(file)
		}
	}
	return nil
}

func leavesPackageError(target string) error {
	return fmt.Errorf("an import leads out of a package to %s, and packages may read only their own files: use another package, or import a copy as your own code", target)
}

// mayImport judges an import of a target that is in no node_modules.
func mayImport(dir, importer, specifier, target string) bool {
	name := packageName.FindString(specifier)
	for folder := filepath.Join(dir, filepath.Dir(importer)); name != ""; folder = filepath.Dir(folder) {
		if linked, err := filepath.EvalSymlinks(filepath.Join(folder, "node_modules", name)); err == nil {
			// A workspace links the user's own packages into node_modules. A link that came with a package does not count.
			holder, err := filepath.Rel(dir, folder)
			return err == nil && !isInstalled(holder) && isWithin(linked, filepath.Join(dir, target))
		}
		if folder == filepath.Dir(folder) {
			break
		}
	}
	return !inPackage(importer)
}

func isInstalled(path string) bool { return installedPath.MatchString(filepath.ToSlash(path)) }

// isNoFile recognises a data URL, and the empty stand-in for a module that a package does without in browsers.
func isNoFile(path string) bool {
	return strings.HasPrefix(path, "(disabled):") || strings.HasPrefix(path, "<data:")
}

func isWithin(place, path string) bool {
	rest, err := filepath.Rel(place, path)
	return err == nil && filepath.IsLocal(rest)
}

// withoutSuffix drops the query or fragment of an import, which esbuild keeps in the file's name.
func withoutSuffix(path string) string {
	if end := strings.IndexAny(path, "?#"); end > 0 {
		return path[:end]
	}
	return path
}
