package main

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// measureStarts starts each server afresh in every round, for its time to a first answer and its memory.
func (b *bench) measureStarts(ctx context.Context) error {
	servers := slices.DeleteFunc(b.servers(), func(s *server) bool {
		return s.name == floor || s.name == uncached || !b.wants(caseStart) && (s.name != tenfold || !b.wants(caseEdit))
	})
	for round := range b.starts {
		if len(servers) > 0 {
			fmt.Fprintf(b.progress, "Start-up and memory, round %d of %d\n", round+1, b.starts)
		}
		for _, s := range servers {
			if err := b.measureStart(ctx, s); err != nil {
				return fmt.Errorf("%s: %w", s.name, err)
			}
		}
		if b.wants(caseIdle) {
			if err := b.idle(ctx); err != nil {
				return fmt.Errorf("with the examples: %w", err)
			}
		}
	}
	return nil
}

func (b *bench) measureStart(ctx context.Context, s *server) error {
	p, err := b.start(ctx, s)
	if err != nil {
		return err
	}
	defer p.stop()
	if b.wants(caseStart) {
		// This server is taken through every skill and its search, and the others only repeat one read.
		w := workload{requests: []request{s.first}}
		if s.observed {
			w = mixed(b.pool)
		}
		t, err := newTraffic(p, w)
		if err != nil {
			return err
		}
		if _, err := t.run(b.connections, b.duration, len(w.requests)); err != nil {
			return err
		}
		_, peak, err := p.memory()
		if err != nil {
			return err
		}
		b.results.add(caseStart, s.name, sample{firstMillis: millis(p.firstAnswer), memoryMB: peak})
	}
	if s.name == tenfold && b.wants(caseEdit) {
		return b.edit(p)
	}
	return nil
}

// edit changes one skill in the tenfold copy, and times how long the old text is still served.
func (b *bench) edit(p *process) error {
	if _, err := p.awaitQuiet(300 * time.Millisecond); err != nil {
		return err
	}
	original := b.pool.plain[1]
	edited := skill{original.name, original.text + "\nOne more line.\n"}
	began := time.Now()
	if err := edited.write(b.path(tenfold)); err != nil {
		return err
	}
	for {
		_, _, err := p.endpoint.ask(read(version2026, edited))
		if err == nil {
			b.results.add(caseEdit, tenfold, sample{editMillis: millis(time.Since(began))})
			return original.write(b.path(tenfold))
		}
		if time.Since(began) > timeout {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func (b *bench) idle(ctx context.Context) error {
	s, err := b.withExamples()
	if err != nil {
		return err
	}
	p, err := b.start(ctx, s)
	if err != nil {
		return err
	}
	defer p.stop()
	if _, err := p.awaitQuiet(b.duration); err != nil {
		return err
	}
	now, _, err := p.memory()
	b.results.add(caseIdle, ours, sample{firstMillis: millis(p.firstAnswer), memoryMB: now})
	return err
}
