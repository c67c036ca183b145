package telemetry

import (
	"io"
	"slices"
	"sync"
	"time"
)

// logClass is a kind of line. Each has its own space in a queue, so a flood of logs cannot crowd out an audit event, and
// yet lines leave in the order that they came.
type logClass uint8

const (
	classLog logClass = iota
	classAudit
	classStatus
	// classPromised holds the audit events of loads that canAudit let through, which are never dropped. Requests in
	// flight bound it.
	classPromised
	classCount
)

func (c logClass) audit() bool { return c == classAudit || c == classPromised }

const (
	classBytes = 4 << 20
	// batchPause follows each write, so that a busy server makes few system calls while an idle one writes at once.
	batchPause = 10 * time.Millisecond
	retryPause = 250 * time.Millisecond
	// pipeWriteBytes is what a pipe takes whole or not at all, so a stalled write leaves no doubt about what arrived.
	pipeWriteBytes = 4 << 10
	// maxAuditDelay bounds what a crash can lose of the audit trail.
	maxAuditDelay = time.Second
	// keptBytes is the largest buffer kept for reuse after a burst.
	keptBytes = 512 << 10
)

type queuedLine struct {
	size  int
	class logClass
	at    time.Time
}

// queue writes lines to one destination from its own goroutine. A line stays in it until it has been written.
type queue struct {
	out        io.Writer
	writeBytes int
	drop       func(logClass)
	// changed is told when writes begin to fail, and with nil when they work again.
	changed func(error)

	wake, closing, done chan struct{}

	mu      sync.Mutex
	bytes   []byte
	lines   []queuedLine
	used    [classCount]int
	audits  int       // audit events among lines
	oldest  time.Time // when the first of them came
	failure error     // of the last write
	stopped bool

	torn bool // the destination ends in half a line; only run touches it
}

func newQueue(out io.Writer, drop func(logClass), changed func(error)) *queue {
	q := &queue{
		out: out, writeBytes: pick(isRegularFile(out), classBytes, pipeWriteBytes), drop: drop, changed: changed,
		wake: make(chan struct{}, 1), closing: make(chan struct{}), done: make(chan struct{}),
	}
	go q.run()
	return q
}

// add copies the line, or drops it if its class has no space left.
func (q *queue) add(class logClass, at time.Time, line []byte) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.stopped || class != classPromised && q.used[class]+len(line) > classBytes {
		q.drop(class)
		return
	}
	if q.keep(queuedLine{len(line), class, at}, line); len(q.lines) == 1 {
		q.signal()
	}
}

// keep needs q.mu.
func (q *queue) keep(line queuedLine, text []byte) {
	q.bytes, q.lines = append(q.bytes, text...), append(q.lines, line)
	q.used[line.class] += line.size
	if line.class.audit() {
		if q.audits++; q.audits == 1 {
			q.oldest = line.at
		}
	}
}

func (q *queue) signal() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// canAudit reports whether the destination works and is keeping up.
func (q *queue) canAudit() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	keepsUp := q.used[classPromised] < classBytes && (q.audits == 0 || time.Since(q.oldest) < maxAuditDelay)
	return keepsUp && !q.stopped && q.failure == nil
}

func (q *queue) auditStatus() AuditStatus {
	q.mu.Lock()
	defer q.mu.Unlock()
	return AuditStatus{Waiting: q.audits, Delay: pick(q.audits > 0, time.Since(q.oldest), 0), Err: q.failure}
}

func (q *queue) run() {
	defer close(q.done)
	for {
		select {
		case <-q.wake:
		case <-q.closing:
			_ = q.flush() // wait reports it.
			return
		}
		pause := pick(q.flush() == nil, batchPause, retryPause)
		select {
		case <-time.After(pause):
		case <-q.closing:
		}
	}
}

// flush writes the lines that are waiting now. Others only append meanwhile, so it reads them without the lock.
func (q *queue) flush() (err error) {
	q.mu.Lock()
	text, lines := q.bytes, q.lines
	q.mu.Unlock()
	if len(lines) == 0 {
		return nil
	}
	var doneBytes, doneLines int
	for err == nil && doneLines < len(lines) {
		size := lines[doneLines].size
		for _, next := range lines[doneLines+1:] {
			if size+next.size > q.writeBytes {
				break
			}
			size += next.size
		}
		var written int
		written, err = q.write(text[doneBytes : doneBytes+size])
		q.mu.Lock()
		for ; doneLines < len(lines) && lines[doneLines].size <= written; doneLines++ {
			line := lines[doneLines]
			written, doneBytes = written-line.size, doneBytes+line.size
			q.used[line.class] -= line.size
			if line.class.audit() {
				q.audits--
			}
		}
		if next := slices.IndexFunc(q.lines[doneLines:], func(l queuedLine) bool { return l.class.audit() }); next >= 0 {
			q.oldest = q.lines[doneLines+next].at
		}
		q.mu.Unlock()
	}
	q.compact(doneBytes, doneLines, err)
	return err
}

func (q *queue) write(lines []byte) (int, error) {
	if q.torn {
		if _, err := io.WriteString(q.out, "\n"); err != nil {
			return 0, err
		}
	}
	n, err := q.out.Write(lines)
	n = max(n, 0)
	q.torn = err != nil && n > 0 && lines[n-1] != '\n'
	return n, err
}

// compact removes the lines that were written. After a failure, ordinary log lines are dropped and the rest tried again.
func (q *queue) compact(doneBytes, doneLines int, failure error) {
	q.mu.Lock()
	text, lines := q.bytes[doneBytes:], q.lines[doneLines:]
	// While writes fail, a full queue must not be copied to new memory at each retry.
	if cap(q.bytes) > keptBytes && len(text) < keptBytes {
		q.bytes, q.lines = nil, nil
	}
	q.bytes, q.lines, q.used, q.audits = q.bytes[:0], q.lines[:0], [classCount]int{}, 0
	for _, line := range lines {
		if failure == nil || line.class != classLog {
			q.keep(line, text[:line.size])
		} else {
			q.drop(line.class)
		}
		text = text[line.size:]
	}
	if len(q.lines) > 0 {
		q.signal()
	}
	changed := (failure == nil) != (q.failure == nil)
	q.failure = failure
	q.mu.Unlock()
	if changed {
		q.changed(failure)
	}
}

// stop refuses further lines and starts the last write.
func (q *queue) stop() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.stopped {
		q.stopped = true
		close(q.closing)
	}
}

// wait returns when the last write has ended, or at the deadline, and reports whether everything was written.
func (q *queue) wait(deadline time.Time) bool {
	select {
	case <-q.done:
	case <-time.After(time.Until(deadline)):
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.failure == nil && q.used == [classCount]int{}
}
