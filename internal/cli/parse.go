package cli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/org/mcp-skills-server/internal/buildinfo"
	"github.com/org/mcp-skills-server/internal/config"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/suggest"
)

// findCommand picks the command that args name, and returns the arguments that are left for it.
// Shared flags may come before the command's name.
func findCommand(args []string) (*command, []string, error) {
	serve := serveCommand()
	at := firstWord(serve.flagSet(), args)
	if at < 0 {
		return serve, args, nil
	}
	before, words := slices.Clip(args[:at]), args[at:]
	isTopic := words[0] == "help"
	if isTopic {
		if words = append(slices.Clone(words[1:]), "--help"); isFlag(words[0]) {
			return findCommand(words)
		}
	}

	var names []string
	var family []*command
	for _, cmd := range commands() {
		name := strings.Fields(cmd.name)
		if len(words) >= len(name) && slices.Equal(words[:len(name)], name) {
			return cmd, append(before, words[len(name):]...), nil
		}
		names = append(names, cmd.name)
		if name[0] == words[0] {
			family = append(family, cmd)
		}
	}
	switch wantsHelp := isTopic || slices.Contains(args, "--help") || slices.Contains(args, "-h"); {
	case wantsHelp && family != nil:
		return &command{name: words[0], subcommands: family}, []string{"--help"}, nil
	case isTopic:
		return nil, nil, unknownTopic(words[0], append(names, settingsTopic, manualTopic))
	case wantsHelp:
		return serve, []string{"--help"}, nil
	}
	return nil, nil, unknownCommand(words[0], names, family)
}

// firstWord returns the index of the first argument that is neither a flag nor a flag's value, or -1.
func firstWord(flags *pflag.FlagSet, args []string) int {
	valueDue := false
	for i, arg := range args {
		switch {
		case isFlag(arg):
			flag, hasValue := lookUp(flags, arg)
			valueDue = !hasValue && (flag == nil || flag.NoOptDefVal == "")
		case valueDue:
			valueDue = false
		default:
			return i
		}
	}
	return -1
}

func isFlag(arg string) bool { return len(arg) > 1 && arg[0] == '-' }

func unknownTopic(word string, topics []string) error {
	err := serveCommand().usageError("there is no help on %q", word)
	if nearest, ok := suggest.Closest(word, topics); ok {
		return err.WithFix(fmt.Sprintf("Did you mean %q?", "help "+nearest))
	}
	return err.WithFix("See the commands and topics: " + buildinfo.Name + " --help")
}

func unknownCommand(word string, names []string, family []*command) error {
	if len(family) > 0 {
		var choices []string
		for _, cmd := range family {
			choices = append(choices, cmd.name)
		}
		return serveCommand().usageError("%q needs a second word: %s", word, strings.Join(choices, ", or "))
	}
	err := serveCommand().usageError("unknown command %q", word)
	switch flag := strings.TrimLeft(word, "–—"); {
	case word == "true" || word == "false":
		return err.WithFix("A switch takes its value after an equals sign, as in --strict=" + word)
	case flag != word:
		return err.WithFix("Start a flag with two hyphens; an editor has turned them into a dash")
	case serveCommand().flagSet().Lookup(word) != nil:
		return err.WithFix("Did you mean --" + word + "?")
	}
	if nearest, ok := suggest.Closest(word, names); ok {
		return err.WithFix(fmt.Sprintf("Did you mean %q?", nearest))
	}
	return err.WithFix("To serve skills, give no command, and name their folder with --skills-dir PATH")
}

func (c *command) flagSet() *pflag.FlagSet {
	flags := pflag.NewFlagSet(c.name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SortFlags = false
	flags.BoolP("help", "h", false, "Show this help message")
	if c.flags != nil {
		c.flags(flags)
	}
	if c.serves() {
		config.AddFlags(flags)
	} else {
		config.AddFlags(flags, append([]string{"config"}, c.settings...)...)
	}
	return flags
}

func isOn(flags *pflag.FlagSet, name string) bool {
	on, err := flags.GetBool(name)
	return err == nil && on
}

// parse reads args into flags, and joins every mistake in them.
func (c *command) parse(flags *pflag.FlagSet, args []string) error {
	known, errs := c.dropUnusableFlags(flags, args)
	err := flags.ParseAll(known, func(flag *pflag.Flag, value string) error {
		if err := flags.Set(flag.Name, value); err != nil {
			errs = append(errs, c.usageError("%v", err))
		}
		return nil
	})
	usage := strings.TrimSpace("usage: " + c.commandLine() + " " + c.args)
	switch {
	case err != nil:
		errs = append(errs, c.usageError("%v", err))
	case flags.NArg() < c.minArgs:
		errs = append(errs, c.usageError("an argument is missing; %s", usage))
	case c.maxArgs != anyNumber && flags.NArg() > c.maxArgs:
		errs = append(errs, c.usageError("unexpected argument %q; %s", flags.Arg(c.maxArgs), usage))
	}
	return errors.Join(errs...)
}

// dropUnusableFlags takes out the flags that would stop pflag at the first mistake, with their values.
func (c *command) dropUnusableFlags(flags *pflag.FlagSet, args []string) (known []string, errs []error) {
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			return append(known, args[i:]...), errs
		}
		if !isFlag(arg) {
			known = append(known, arg)
			continue
		}
		written, _, _ := strings.Cut(arg, "=")
		flag, hasValue := lookUp(flags, arg)
		valueFollows := !hasValue && i+1 < len(args)
		switch {
		case flag == nil:
			errs = append(errs, c.unknownFlag(flags, written))
			if valueFollows && !isFlag(args[i+1]) {
				i++
			}
		case hasValue || flag.NoOptDefVal != "":
			known = append(known, arg)
		case !valueFollows || strings.HasPrefix(args[i+1], "--"):
			errs = append(errs, c.usageError("%s needs a value", written))
		default:
			known = append(known, arg, args[i+1])
			i++
		}
	}
	return known, errs
}

// lookUp finds the flag that arg names, and reports whether arg holds its value too.
func lookUp(flags *pflag.FlagSet, arg string) (flag *pflag.Flag, hasValue bool) {
	name, _, hasValue := strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
	switch {
	case strings.HasPrefix(arg, "--"):
		return flags.Lookup(name), hasValue
	case name == "" || flags.Lookup(name) != nil || strings.HasPrefix(name[1:], " "):
		// pflag would read "-skills-dir" as "-s kills-dir", and keep the space of "-s path" in the path.
		return nil, hasValue
	}
	return flags.ShorthandLookup(name[:1]), hasValue || len(name) > 1
}

func (c *command) unknownFlag(flags *pflag.FlagSet, written string) error {
	// A client's configuration is a list that no shell splits. What follows the space may be a secret.
	written, _, joined := strings.Cut(written, " ")
	name := strings.TrimLeft(written, "-")
	if joined && (flags.Lookup(name) != nil || len(name) == 1 && flags.ShorthandLookup(name) != nil) {
		return c.usageError("%s and what follows it came as one argument", written).
			WithFix(fmt.Sprintf(`Give each word as an argument of its own: "args": [%q, "VALUE"]`, written))
	}
	for _, setting := range config.Settings() {
		if setting.Kind == config.KindSecret && setting.Name == strings.TrimSuffix(name, "-file") {
			return c.usageError("%s is not a flag, because other users can read a command line; set %s or %[2]s_FILE",
				written, setting.Env)
		}
	}
	var names []string
	flags.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	if nearest, ok := suggest.Closest(name, names); ok {
		return c.usageError("unknown flag %s; did you mean --%s?", written, nearest)
	}
	return c.usageError("unknown flag %s", written)
}

func (c *command) commandLine() string {
	return strings.TrimSpace(buildinfo.Name + " " + c.name)
}

// usageError reports a mistake on the command line.
func (c *command) usageError(format string, args ...any) *errcode.Error {
	err := errcode.New(errcode.InvalidSetting, format, args...)
	if c.serves() {
		return err
	}
	return err.WithFix("See this command's usage: " + c.commandLine() + " --help")
}
