package api

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"io/fs"
	"net/http"
	"strings"
	"sync"
)

const consolePattern = "/{$}"

//go:embed console
var consoleFiles embed.FS

// console is one page with its styles and scripts inside, so that it can load
// before it has a token. Its policy lets nothing else run, no text become
// markup, and no request leave.
var console = sync.OnceValues(func() (page, policy string) {
	style, script := joinConsoleFiles("*.css"), joinConsoleFiles("*.js")
	page = strings.NewReplacer("<style></style>", "<style>"+style+"</style>", "</script>", script+"</script>").Replace(joinConsoleFiles("index.html"))
	policy = fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; connect-src 'self'; img-src data:; "+
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'", policySource(style), policySource(script))
	return page, policy
})

func joinConsoleFiles(pattern string) string {
	var joined strings.Builder
	// Embedded files cannot fail to read.
	names, _ := fs.Glob(consoleFiles, "console/"+pattern)
	for _, name := range names {
		text, _ := consoleFiles.ReadFile(name)
		joined.Write(text)
	}
	// A browser hashes the text with its line ends made plain.
	return strings.ReplaceAll(joined.String(), "\r\n", "\n")
}

func policySource(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func writeConsole(w http.ResponseWriter, status int) {
	page, policy := console()
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", policy)
	w.WriteHeader(status)
	fmt.Fprint(w, page)
}

func getConsole(w http.ResponseWriter, _ *http.Request) error {
	writeConsole(w, http.StatusOK)
	return nil
}
