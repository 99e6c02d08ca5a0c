package topicio

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/config"
	"github.com/wasmstreams/wasmstreams/host/internal/support/csvfile"
	"github.com/wasmstreams/wasmstreams/host/internal/support/document"
	"github.com/wasmstreams/wasmstreams/host/internal/support/jsonlines"
)

var (
	csvEndings = []string{".csv", ".tsv", ".tab", ".psv"}
	// A workbook is handed to the CSV reader for its advice.
	workbookEndings = []string{".xlsx", ".xlsm", ".xls", ".ods", ".numbers"}
	// rowFormats are the built-in formats that have no use for a line of CSV as text.
	rowFormats = []string{"avro", "cbor", "csv", "json", "protobuf"}
)

// Input is text that holds records.
type Input struct {
	// Name is what errors call it. Its ending may show that it is CSV.
	Name string
	Text io.Reader
	// KeyPath leads to the key within each value. Empty leaves keys null.
	KeyPath string
	// Whole means that entries are whole records, as Consume prints them raw.
	Whole bool
	// CSV, unless nil, says that the text is CSV.
	CSV    *csvfile.Options
	inYAML bool
}

func seedInput(seed *config.Seed, text io.Reader) Input {
	return Input{Name: seed.File, Text: text, KeyPath: seed.Key, CSV: seed.CSV, inYAML: true}
}

// source yields the entries of an Input.
type source struct {
	each func(context.Context, jsonlines.EntryFunc) error
	// repeatable says that each may be called again.
	repeatable bool
	close      func()
}

// open has read all of a CSV input by the time that it returns.
func (in Input) open(ctx context.Context, topic Topic, log *slog.Logger) (s source, err error) {
	file, err := asSection(in.Text)
	if err != nil {
		return s, err
	}
	if !in.isCSV(topic, log) {
		return source{repeatable: file != nil, close: func() {}, each: func(ctx context.Context, visit jsonlines.EntryFunc) error {
			if file != nil {
				return jsonlines.EachEntry(io.NewSectionReader(file, 0, file.Size()), visit)
			}
			return jsonlines.EachEntry(interruptible(ctx, in.Text), visit)
		}}, nil
	}

	s = source{repeatable: true, close: func() {}}
	if file == nil {
		if file, s.close, err = spoolAll(interruptible(ctx, in.Text)); err != nil {
			return s, err
		}
	}
	table, err := csvfile.Open(ctx, file, in.csvOptions(topic))
	if err != nil {
		s.close()
		return s, err
	}
	log.Info("Reading CSV", append([]any{"file", in.Name}, table.Summary()...)...)
	// A key is found only if its column has the right name.
	if guess := table.GuessedHeader(); guess != "" && in.KeyPath == "" {
		log.Warn("The CSV has only text, so its header looks like any row: "+guess, "file", in.Name)
	}
	s.each = func(_ context.Context, visit jsonlines.EntryFunc) error { return table.Each(jsonlines.WithLine(visit)) }
	return s, nil
}

// isCSV leaves the lines of a .csv file as they are where the pipeline may well parse them itself.
func (in Input) isCSV(topic Topic, log *slog.Logger) bool {
	ending := strings.ToLower(filepath.Ext(in.Name))
	switch {
	case in.CSV != nil || slices.Contains(workbookEndings, ending):
		return true
	case in.Whole || !slices.Contains(csvEndings, ending):
		return false
	case in.KeyPath != "" && topic.Value.Plugin.Name == "" || slices.Contains(rowFormats, topic.Value.Plugin.Builtin):
		return true
	}
	log.Info("Taking each line as it is, since the topic has no built-in format for rows; to read it as a table, give "+in.csvSwitch(), "file", in.Name)
	return false
}

func (in Input) csvSwitch() string {
	if in.inYAML {
		return "csv: {}"
	}
	return "--csv"
}

func (in Input) csvOptions(topic Topic) csvfile.Options {
	options := *cmp.Or(in.CSV, &csvfile.Options{})
	options.InYAML = in.inYAML
	if format := topic.Value.Plugin; format.Builtin == "csv" {
		// The plugin has reported any mistake in its config.
		_ = document.Unmarshal(format.Config.Document(), &options.Format)
	}
	return options
}

// asSection returns the rest of a regular file, or nil for what can be read only once.
func asSection(text io.Reader) (*io.SectionReader, error) {
	file, ok := text.(*os.File)
	if !ok {
		return nil, nil
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return nil, err
	}
	start, err := file.Seek(0, io.SeekCurrent)
	return io.NewSectionReader(file, start, info.Size()-start), err
}

// newSpool returns a temporary file. Where the system allows, it has no name, so a killed process leaves nothing.
func newSpool() (file *os.File, remove func(), err error) {
	if file, err = os.CreateTemp("", "wasmstreams-"); err != nil {
		return nil, nil, err
	}
	named := os.Remove(file.Name()) != nil
	return file, func() {
		_ = file.Close()
		if named {
			_ = os.Remove(file.Name())
		}
	}, nil
}

func spoolAll(text io.Reader) (all *io.SectionReader, remove func(), err error) {
	file, remove, err := newSpool()
	if err != nil {
		return nil, nil, err
	}
	size, err := io.Copy(file, text)
	if err != nil {
		remove()
		return nil, nil, err
	}
	return io.NewSectionReader(file, 0, size), remove, nil
}

// interruptible returns text as a reader that ends with ctx, even while a
// terminal or a pipe has nothing to give.
func interruptible(ctx context.Context, text io.Reader) io.Reader {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	go func() {
		_, err := io.Copy(writer, text)
		writer.CloseWithError(err)
	}()
	return reader
}
