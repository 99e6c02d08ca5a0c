package main

import (
	"path/filepath"
	"syscall"
)

// quixStreams is a new process for each job.
type quixStreams struct {
	*bench
	*process
	app string
}

// quixPython returns a Python that has Quix Streams.
func (b *bench) quixPython() string {
	if b.python == "" {
		environment := filepath.Join(b.dir, "quix")
		b.command("python3", "-m", "venv", environment)
		b.python = filepath.Join(environment, "bin", "python")
		b.command(b.python, "-m", "pip", "install", "--quiet", "--requirement", "tests/bench/quix/requirements.txt")
	}
	return b.python
}

func (q *quixStreams) launch(j *job) *process {
	args := []string{filepath.Join(q.root, "tests/bench/quix/main.py")}
	for name, value := range j.properties() {
		args = append(args, name+"="+value)
	}
	q.process, q.app = q.spawn(q.quixPython(), args...), j.app
	return q.process
}

func (q *quixStreams) ready() { q.awaitLog("RUNNING") }

func (q *quixStreams) stop() {
	check(q.cmd.Process.Signal(syscall.SIGTERM))
	check(q.cmd.Wait())
	// Its changelog's name does not begin with the job's.
	q.deleteTopics("changelog__" + q.app + "--")
}

// scripts compares a stateful processor in Python and in TypeScript with Quix Streams.
func (b *bench) scripts() {
	rows := table{header: "Script | Guarantee | Thousand records per CPU-second | Quix Streams | Ratio | Thousand records a second | Quix Streams | Ratio | Peak MiB | Quix Streams | Ratio"}
	for _, guarantee := range guarantees {
		results := b.race(scripted, guarantee, entrant{"quix", &quixStreams{bench: b}},
			entrant{"python", &wasmstreams{bench: b, script: "python"}}, entrant{"typescript", &wasmstreams{bench: b, script: "typescript"}})
		theirs, python, typeScript := results["quix"], results["python"], results["typescript"]
		addRow := func(language string, ours *result) {
			rows.add(language, guarantee, compare(ours.perCPU, theirs.perCPU, 1000), compare(ours.perSecond, theirs.perSecond, 1000), compare(ours.peak, theirs.peak, 1))
		}
		if theirs != nil && python != nil {
			addRow("Python", python)
			b.judge(pythonPerCPU, ratio(python.perCPU, theirs.perCPU))
		}
		if theirs != nil && typeScript != nil {
			addRow("TypeScript", typeScript)
		}
		if python != nil && typeScript != nil {
			b.judge(typeScriptPerCPU, ratio(typeScript.perCPU, python.perCPU))
		}
	}
	rows.print()
}
