package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/org/mcp-skills-server/internal/buildinfo"
	"github.com/org/mcp-skills-server/internal/config"
)

// The columns at which descriptions start, and the width they wrap to.
const (
	flagColumn   = 29
	optionColumn = 38
	helpWidth    = 100
)

// mainSettings are shown in full in the main help, in this order. All the others are under settingsTopic.
func mainSettings() []string {
	return []string{"skills-dir", "project-root", "log-level", "oauth-client-id", "oauth-provider-url"}
}

// briefFlags and briefOptions are the few more that most people need.
const (
	briefFlags   = "        --demo               Serve the built-in example skills\n"
	briefOptions = `    -c, --config <FILE>               YAML configuration file
        --source <SOURCE>             Skills from a folder, git+URL, oci://REF or https://SERVER
        --transport <NAME>            How clients connect: stdio (the default) or http
        --listen <ADDRESS>            Address for HTTP [default: 127.0.0.1:8080]

`
)

func (c *command) help() string {
	var b strings.Builder
	if c.subcommands != nil {
		fmt.Fprintf(&b, "%s\n\nUSAGE:\n    %s <COMMAND> [--help]\n\nCOMMANDS:\n", buildinfo.Banner, c.commandLine())
		for _, cmd := range c.subcommands {
			writeEntry(&b, strings.TrimPrefix(cmd.name, c.name+" "), flagColumn, cmd.summary)
		}
		return b.String()
	}
	fmt.Fprintf(&b, "%s\n%s\n\n", buildinfo.Banner, c.summary)
	if c.about != "" {
		b.WriteString(strings.Join(wrap(c.about, helpWidth), "\n") + "\n\n")
	}
	fmt.Fprintf(&b, "USAGE:\n    %s\n", strings.TrimSpace(c.commandLine()+" [FLAGS] [OPTIONS] "+c.args))
	if c.serves() {
		writeCommands(&b)
	}

	flags := c.flagsInHelp()
	b.WriteString("\nFLAGS:\n")
	for _, flag := range flags {
		if flag.NoOptDefVal != "" {
			writeFlag(&b, flag, flagColumn)
		}
	}
	if c.serves() {
		b.WriteString(briefFlags)
	}
	b.WriteString("\nOPTIONS:\n")
	for _, flag := range flags {
		if flag.NoOptDefVal == "" {
			writeFlag(&b, flag, optionColumn)
			b.WriteByte('\n')
		}
	}
	if c.serves() {
		b.WriteString(briefOptions)
	}
	if len(c.examples) > 0 {
		b.WriteString("EXAMPLES:\n")
	}
	for _, example := range c.examples {
		fmt.Fprintf(&b, "    # %s\n    %s\n\n", example.comment, strings.TrimSpace(buildinfo.Name+" "+example.args))
	}
	fmt.Fprintf(&b, "For more information, visit: %s\n", buildinfo.Homepage)
	return b.String()
}

// flagsInHelp returns the command's own flags, then its settings.
func (c *command) flagsInHelp() []*pflag.Flag {
	var shown []*pflag.Flag
	flags := c.flagSet()
	flags.VisitAll(func(flag *pflag.Flag) {
		if !c.serves() || config.SettingOf(flag) == nil {
			shown = append(shown, flag)
		}
	})
	if c.serves() {
		for _, name := range mainSettings() {
			shown = append(shown, flags.Lookup(name))
		}
	}
	return shown
}

func writeCommands(b *strings.Builder) {
	fmt.Fprintf(b, "    %s <COMMAND> [--help]\n\nCOMMANDS:\n", buildinfo.Name)
	for _, group := range commandGroups() {
		var names []string
		for _, cmd := range group.commands {
			names = append(names, strings.Fields(cmd.name)[0])
		}
		writeEntry(b, strings.Join(slices.Compact(names), ", "), flagColumn, group.summary)
	}
	writeEntry(b, "help "+settingsTopic, flagColumn, "Show every option of the server, in groups")
	writeEntry(b, "help "+manualTopic+", help CODE", flagColumn, "Read the manual; explain an error code")
}

func settingsHelp() string {
	var b strings.Builder
	b.WriteString("A setting comes from a flag, or else its variable, the file named by --config, or its default.\n" +
		"A secret has no flag; add _FILE to its variable's name to read it from a file.\n")
	flags, section := serveCommand().flagSet(), ""
	for _, setting := range config.Settings() {
		if setting.Section != section {
			section = setting.Section
			fmt.Fprintf(&b, "\n%s:\n", strings.ToUpper(section))
		}
		if setting.HasFlag() {
			writeFlag(&b, flags.Lookup(setting.Name), optionColumn)
		} else {
			writeEntry(&b, "    "+setting.Env, optionColumn, setting.Help, "[secret]")
		}
	}
	return b.String()
}

func writeFlag(b *strings.Builder, flag *pflag.Flag, column int) {
	arg, help := pflag.UnquoteUsage(flag)
	fallback := flag.DefValue
	if slices.Contains([]string{"false", "0", "0s", "[]"}, fallback) {
		fallback = ""
	}
	var notes []string
	repeatable := strings.HasSuffix(flag.Value.Type(), "Array") || strings.HasSuffix(flag.Value.Type(), "Slice")
	if setting := config.SettingOf(flag); setting != nil {
		arg, help, fallback, repeatable = setting.Arg, setting.Help, setting.Default, setting.Kind == config.KindList
		if len(setting.Values) > 0 {
			notes = append(notes, "[possible values: "+strings.Join(setting.Values, ", ")+"]")
		}
		notes = append(notes, "[env: "+setting.Env+"]")
	}
	if repeatable && !strings.Contains(help, "repeatable") {
		help += " (repeatable)"
	}
	if fallback != "" {
		notes = slices.Insert(notes, 0, "[default: "+fallback+"]")
	}

	heading := "    --" + flag.Name
	if flag.Shorthand != "" {
		heading = "-" + flag.Shorthand + ", --" + flag.Name
	}
	if flag.NoOptDefVal == "" {
		heading += " <" + strings.ToUpper(cmp.Or(arg, "value")) + ">"
	}
	writeEntry(b, heading, column, append([]string{help}, notes...)...)
}

// writeEntry writes a heading with its paragraphs beside it, or under it if the heading is too long.
func writeEntry(b *strings.Builder, heading string, column int, paragraphs ...string) {
	margin := "    " + heading
	if len(margin) > column-2 {
		b.WriteString(margin + "\n")
		margin = ""
	}
	for _, paragraph := range paragraphs {
		for _, line := range wrap(paragraph, helpWidth-column) {
			fmt.Fprintf(b, "%-*s%s\n", column, margin, line)
			margin = ""
		}
	}
}

func wrap(text string, width int) []string {
	var lines []string
	for word := range strings.FieldsSeq(text) {
		if last := len(lines) - 1; last >= 0 && len(lines[last])+1+len(word) <= width {
			lines[last] += " " + word
		} else {
			lines = append(lines, word)
		}
	}
	return lines
}
