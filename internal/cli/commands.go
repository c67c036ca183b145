package cli

import (
	"context"
	"fmt"

	"github.com/spf13/pflag"

	"github.com/org/mcp-skills-server/internal/config"
)

// commandGroup is one line of the main help.
type commandGroup struct {
	summary  string
	commands []*command
}

// commandGroups lists everything besides serving, in the order of the help.
func commandGroups() []commandGroup {
	return []commandGroup{
		{"Put a server's skills into every agent on this machine; undo that", []*command{connectCommand(), disconnectCommand()}},
		{"Keep or end a login to a server; copy its skills to a folder", []*command{loginCommand(), logoutCommand(), pullCommand()}},
		{"Write a starter skill; show what is served; check it", []*command{newCommand(), listCommand(), lintCommand()}},
		{"Find skills as an agent would; run the authors' test queries", []*command{searchCommand(), evalCommand()}},
		{"Compare two sources; report what is used and missing, from logs", []*command{diffCommand(), usageCommand()}},
		{"Tokens: create, list, revoke or explain", []*command{tokenCreateCommand(), tokenListCommand(), tokenRevokeCommand(), tokenExplainCommand()}},
	}
}

func commands() (all []*command) {
	for _, group := range commandGroups() {
		all = append(all, group.commands...)
	}
	return all
}

// anyNumber is the maxArgs of a command that takes a list.
const anyNumber = -1

// command is one thing that the binary can do.
type command struct {
	// name is one or two words, or "" for serving.
	name string
	// args shows the positional arguments in the usage line, such as "URL [SKILL...]".
	args             string
	minArgs, maxArgs int
	summary          string
	// about is an optional paragraph for the command's own help.
	about    string
	examples []example
	// settings names the shared settings that are flags of this command, besides --config. All the others still
	// come from the environment and the file.
	settings []string
	// flags defines the command's own flags. A `BACKQUOTED` word in a usage text is the value's placeholder.
	flags func(*pflag.FlagSet)
	run   func(context.Context, *invocation) error
	// subcommands are set only for the help on a first word that several commands share.
	subcommands []*command
}

// example is a command line for the help, without the program's name.
type example struct {
	comment, args string
}

// invocation is what a command runs with.
type invocation struct {
	Process
	Config *config.Config
	// Args are the positional arguments.
	Args  []string
	Flags *pflag.FlagSet
	// errs holds what was wrong with the command line and the settings. Only serving is run in spite of it,
	// so that it can add its own checks and report them all together.
	errs error
}

// exitStatus ends a command with this exit code and no further message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }
