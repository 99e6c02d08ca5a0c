package toolchain

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
)

const cppEntry = "plugin.cpp"

// buildCPP compiles every C++ file at the top of dir, and links them as a C plugin.
func buildCPP(ctx context.Context, dir, work string) (string, error) {
	clang, err := findClang()
	if err != nil {
		return "", err
	}
	sdk, err := stageSDK(dir, work, "c", "cpp")
	if err != nil {
		return "", err
	}
	var objects []string
	for i, file := range slices.Concat(filesLike("*.cpp", dir, "."), filesLike("*.cc", dir, ".")) {
		object := filepath.Join(work, fmt.Sprintf("%d.o", i))
		// WebAssembly 2.0 has no exceptions.
		args := slices.Concat(clangFlags, []string{"-std=c++20", "-fno-exceptions", "-I", sdk, "-c", "-o", object, file})
		if _, err := clang.run(ctx, dir, nil, args...); err != nil {
			return "", explainClang(err)
		}
		objects = append(objects, object)
	}
	return linkC(ctx, clang, dir, work, sdk, append(objects, "-lc++", "-lc++abi")...)
}
