// Package cli turns a command line into a command, and its outcome into messages and an exit code.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"syscall"
	"time"

	"github.com/org/mcp-skills-server/internal/app"
	"github.com/org/mcp-skills-server/internal/buildinfo"
	"github.com/org/mcp-skills-server/internal/config"
	"github.com/org/mcp-skills-server/internal/errcode"
)

// Process is the program's link to the world outside it.
type Process struct {
	// Args leaves out the program's name.
	Args           []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Getenv         func(name string) string
	// Signals delivers SIGINT and SIGTERM.
	Signals <-chan os.Signal
}

// cleanUpTime is how long an interrupted command may take to tidy up. It may be blocked on stdin for ever.
const cleanUpTime = time.Second

// Run does what the arguments ask, and returns the exit code.
func Run(process Process) int {
	if text, err := topicHelp(process.Args); text != "" || err != nil {
		fmt.Fprint(process.Stdout, text)
		return printErrors(process.Stderr, err, false)
	}
	cmd, args, err := findCommand(process.Args)
	if err != nil {
		return printErrors(process.Stderr, err, false)
	}
	flags := cmd.flagSet()
	flagErrs := cmd.parse(flags, args)
	switch {
	case isOn(flags, "help"):
		fmt.Fprint(process.Stdout, cmd.help())
		return errcode.ExitOK
	case isOn(flags, "version"):
		fmt.Fprintln(process.Stdout, buildinfo.Banner)
		return errcode.ExitOK
	}

	cfg, settingErrs := config.Load(config.Input{Flags: flags, Getenv: process.Getenv})
	inv := &invocation{Process: process, Config: cfg, Args: flags.Args(), Flags: flags}
	inv.errs = errors.Join(flagErrs, settingErrs)
	if inv.errs != nil && !cmd.serves() {
		return printErrors(process.Stderr, inv.errs, false)
	}
	return cmd.runUntilSignal(inv)
}

func (c *command) serves() bool { return c.name == "" }

func (c *command) runUntilSignal(inv *invocation) int {
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	done := make(chan error, 1)
	go func() { done <- c.runRecovering(ctx, inv) }()
	asJSON := c.serves() && inv.Config.Telemetry.LogFormat == "json"

	var first os.Signal
	select {
	case err := <-done:
		return printErrors(inv.Stderr, err, asJSON)
	case first = <-inv.Signals:
	}

	name, exit := "SIGINT", errcode.ExitInterrupted
	if first == syscall.SIGTERM {
		name, exit = "SIGTERM", errcode.ExitTerminated
	}
	cancel(app.Signal{Name: name})
	var deadline <-chan time.Time
	if !c.serves() {
		deadline = time.After(cleanUpTime)
	}
	select {
	case err := <-done:
		if c.serves() && !errors.Is(err, context.Canceled) && !errors.Is(err, context.Cause(ctx)) {
			printErrors(inv.Stderr, err, asJSON)
		}
	case <-inv.Signals:
	case <-deadline:
	}
	return exit
}

// runRecovering turns a panic into exit code 3: the runtime's own 2 means a start-up error here.
func (c *command) runRecovering(ctx context.Context, inv *invocation) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			fmt.Fprintf(inv.Stderr, "%s\n", debug.Stack())
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return c.run(ctx, inv)
}
