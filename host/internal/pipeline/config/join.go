package config

import (
	"errors"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/yamlfile"
)

// Join merges the Errors of several checks into one, in the order of the file.
// An error of another type is returned as it is.
func Join(errs ...error) error {
	var report yamlfile.Report
	for _, err := range errs {
		located, ok := errors.AsType[Errors](err)
		if !ok && err != nil {
			return err
		}
		for _, mistake := range located {
			report.Addf(mistake.Pos, "%s", mistake.Message)
		}
	}
	return report.Err()
}
