package main

import "slices"

// target is a limit, and what was measured against it.
type target struct {
	work, measure string
	most          float64
	measured      series
}

func (v target) met() bool { return v.measured.median() <= v.most }

// allTargets returns each target whose figures the run has.
func allTargets(r results, all []workload) []target {
	var targets []target
	for _, w := range all {
		cpu := func(measure string, most float64, other string) {
			targets = append(targets, target{w.title, measure, most, r[figure{w.name, ours, cpuMicros}].over(r[figure{w.name, other, cpuMicros}])})
		}
		cpu("CPU ÷ the baseline build's", 1.1, baseline)
		switch w.name {
		case "call-2025", "call-2026", "read-2025", "read-2026":
			cpu("CPU ÷ the floor's", 1.75, floor)
			cpu("CPU ÷ plain go-sdk's", 0.25, goSDK)
			cpu("CPU ÷ the TypeScript SDK's", 0.1, typeScript)
			cpu("CPU ÷ FastMCP's", 0.1, fastMCP)
		case "tools-list", "skills-list":
			cpu("CPU ÷ the floor's", 1.75, floor)
		case "call-labelled":
			cpu("CPU ÷ the floor's", 1.5, floor)
			targets = append(targets, target{w.title, "The same with the reply cache off", 2.5, r[figure{w.name, uncached, cpuMicros}].over(r[figure{w.name, floor, cpuMicros}])})
		case "every-skill":
			cpu("CPU ÷ the floor's", 2, floor)
		case "session":
			cpu("CPU ÷ plain go-sdk's", 1, goSDK)
		}
	}

	first := func(server string) series { return r[figure{caseStart, server, firstMillis}] }
	memory := func(server string) series { return r[figure{caseStart, server, memoryMB}] }
	growth := func(work string) series {
		return r[figure{work, tenfold, cpuMicros}].over(r[figure{work, ours, cpuMicros}])
	}
	fastestPeer := first(typeScript)
	if python := first(fastMCP); len(fastestPeer) == 0 || len(python) > 0 && python.median() < fastestPeer.median() {
		fastestPeer = python
	}
	const tenTimes = "Ten times the skills"
	targets = append(targets,
		target{"First answer", "Time ÷ the fastest peer's", 1.0 / 3, first(ours).over(fastestPeer)},
		target{"First answer", "Time ÷ plain go-sdk's", 0.9, first(ours).over(first(goSDK))},
		target{"Under load, with search", "Peak memory, MB", 120, memory(ours)},
		target{"Under load, with search", "The same over all rounds of requests, MB", 120, r[figure{wholeRun, ours, memoryMB}]},
		target{"Idle, with the examples", "Memory, MB", 30, r[figure{caseIdle, ours, memoryMB}]},
		target{tenTimes, "First answer ÷ the pool's", 11, first(tenfold).over(first(ours))},
		target{tenTimes, "Peak memory ÷ the pool's", 11, memory(tenfold).over(memory(ours))},
		// "Unchanged" leaves a tenth for the noise between two processes.
		target{tenTimes, "CPU of a call ÷ the pool's", 1.1, growth("call-2026")},
		target{tenTimes, "CPU of a read that misses the cache ÷ the pool's", 1.1, growth("every-skill")},
		target{tenTimes, "Until an edit is served, ms", 2000, r[figure{caseEdit, tenfold, editMillis}]},
	)
	return slices.DeleteFunc(slices.Concat(targets, companyTargets(r), gitTargets(r)), func(v target) bool { return len(v.measured) == 0 })
}

func companyTargets(r results) (targets []target) {
	const mebibyte = 1.048576
	cpu := func(work, server string) series { return r[figure{work, server, cpuMicros}] }
	memory := func(server string) series { return r[figure{caseRights, server, memoryMB}] }
	for _, size := range []struct {
		work, server string
		memory       float64
	}{{"Many sets of rights", teams, 90}, {"The same, ten times the skills", teamsTenfold, 400}} {
		for _, kind := range []struct {
			name string
			most float64
		}{{"ping", 1.3}, {"load", 1.3}, {"search", 1.5}} {
			ratio := cpu(companyWork(kind.name, true), size.server).over(cpu(companyWork(kind.name, false), size.server))
			targets = append(targets, target{size.work, "CPU of a " + kind.name + " ÷ that with 20", kind.most, ratio})
		}
		targets = append(targets, target{size.work, "Peak memory, MiB", size.memory, memory(size.server).over(series{mebibyte})})
	}
	const edit, channel = "An edit there, with a stream each", "A channel that changes ten skills"
	return append(targets,
		target{edit, "CPU ÷ that with no streams", 1.5, cpu(caseStreams, teamsTenfold).over(cpu(caseQuiet, teamsTenfold))},
		target{edit, "Slowest load or probe, ms", 100, r[figure{caseStreams, teamsTenfold, slowestMillis}]},
		target{channel, "CPU of a load ÷ that without", 1.1, cpu(companyWork("load", true), teamsChannel).over(cpu(companyWork("load", true), teams))},
		target{channel, "Peak memory ÷ that without", 1.1, memory(teamsChannel).over(memory(teams))},
		target{"A broker's token", "CPU of a load ÷ a static token's", 1.2, cpu("token-brokered", teams).over(cpu("token-static", teams))},
	)
}
