package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

type samples []float64

func (s samples) last() float64 { return s[len(s)-1] }

func (s samples) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// format gives the median, and half the range as a share of it.
func (s samples) format(unit float64) string {
	if len(s) == 1 {
		return fmt.Sprintf("%.0f", s[0]/unit)
	}
	return fmt.Sprintf("%.0f ±%.0f%%", s.median()/unit, 50*(slices.Max(s)-slices.Min(s))/s.median())
}

// compare gives three cells: ours, theirs and the ratio.
func compare(ours, theirs samples, unit float64) string {
	return fmt.Sprintf("%s | %s | **%s**", ours.format(unit), theirs.format(unit), figure(ratio(ours, theirs)))
}

func ratio(ours, theirs samples) float64 { return ours.median() / theirs.median() }

// figure keeps two decimals, or enough to show a digit.
func figure(value float64) string {
	switch {
	case value >= 100:
		return fmt.Sprintf("%.0f", value)
	case value < 0.01:
		return fmt.Sprintf("%.1g", value)
	}
	return fmt.Sprintf("%.2f", value)
}

type table struct {
	header string
	rows   []string
}

func (t *table) add(cells ...string) { t.rows = append(t.rows, strings.Join(cells, " | ")) }

func (t *table) print() {
	if len(t.rows) > 0 {
		fmt.Printf("\n| %s |\n|%s\n| %s |\n", t.header, strings.Repeat("---|", strings.Count(t.header, "|")+1), strings.Join(t.rows, " |\n| "))
	}
}

type bar struct {
	label, series string
	ratio         float64
}

func writeChart(path string, bars []bar) {
	const left, width, top, step = 370, 400, 56, 22
	most := 1.0
	for _, b := range bars {
		most = max(most, b.ratio)
	}
	scale, height := width/most, top+len(bars)*step+12
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="12">`+"\n", left+width+160, height)
	svg.WriteString(`<rect width="100%" height="100%" fill="white"/>` + "\n")
	svg.WriteString(`<text x="12" y="22" font-size="15" font-weight="bold">Records per CPU-second, as a ratio to Kafka Streams</text>` + "\n")
	for i, b := range bars {
		y, colour := top+i*step, "#2463a8"
		if i > 0 && bars[i-1].label == b.label {
			colour = "#8db8e3"
		} else {
			fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`+"\n", left-8, y+13, b.label)
		}
		fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%.0f" height="17" fill="%s"/><text x="%.0f" y="%d">%.2f× %s</text>`+"\n",
			left, y, b.ratio*scale, colour, left+max(b.ratio, 1)*scale+6, y+13, b.ratio, b.series)
	}
	fmt.Fprintf(&svg, `<path d="M%.0f %dV%d" stroke="#c0392b" stroke-width="2"/><text x="%.0[1]f" y="%[4]d" text-anchor="middle" fill="#c0392b">Kafka Streams</text>`+"\n</svg>\n",
		left+scale, top-6, height-8, top-10)
	check(os.WriteFile(path, []byte(svg.String()), 0o644))
}
