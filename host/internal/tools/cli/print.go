package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/wasmstreams/wasmstreams/host/internal/pipeline/plan"
	"github.com/wasmstreams/wasmstreams/host/internal/support/logging"
)

func printJSON(w io.Writer, report any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(report)
}

// printTable prints rows under a heading, whose columns are parted by tabs. A
// cell that is empty or a nil offset shows as a dash.
func printTable(w io.Writer, heading string, rows [][]any) {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, heading)
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			if offset, ok := cell.(*int64); !ok {
				cells[i] = logging.Printable(fmt.Sprint(cell))
			} else if offset != nil {
				cells[i] = fmt.Sprint(*offset)
			}
			cells[i] = cmp.Or(cells[i], "-")
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	table.Flush()
}

// printSection prints a blank line and a table, unless it has no rows.
func printSection(w io.Writer, heading string, rows [][]any) {
	if len(rows) > 0 {
		fmt.Fprintln(w)
		printTable(w, heading, rows)
	}
}

// printableLines keeps users' text within an error from steering the terminal.
func printableLines(text string) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	for i, line := range lines {
		lines[i] = logging.Printable(strings.ReplaceAll(line, "\t", "    "))
	}
	return strings.Join(lines, "\n")
}

// taskRanges shortens three or more tasks in a row, as in 0_0..0_5,1_2.
func taskRanges(tasks []plan.TaskID) string {
	var parts []string
	for len(tasks) > 0 {
		n := 1
		for n < len(tasks) && tasks[n] == (plan.TaskID{Subtopology: tasks[0].Subtopology, Partition: tasks[0].Partition + int32(n)}) {
			n++
		}
		if n < 3 {
			n, parts = 1, append(parts, tasks[0].String())
		} else {
			parts = append(parts, tasks[0].String()+".."+tasks[n-1].String())
		}
		tasks = tasks[n:]
	}
	return strings.Join(parts, ",")
}

func shortDigest(sha256 string) string { return fmt.Sprintf("%.12s", sha256) }
