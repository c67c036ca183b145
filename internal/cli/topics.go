package cli

import (
	"fmt"
	"strings"

	"github.com/org/mcp-skills-server/docs"
	"github.com/org/mcp-skills-server/internal/buildinfo"
	"github.com/org/mcp-skills-server/internal/errcode"
)

// The words after "help" that are neither a command nor an error code.
const (
	settingsTopic = "settings"
	manualTopic   = "manual"
)

// topicHelp answers "help settings", "help manual [PAGE]" and "help CODE". The last two are what the links in errors
// lead to, for this version and with no network. It returns "" for other arguments.
func topicHelp(args []string) (string, error) {
	if len(args) < 2 || args[0] != "help" {
		return "", nil
	}
	switch code := errcode.Code(strings.ToUpper(args[1])); {
	case args[1] == settingsTopic:
		return settingsHelp(), nil
	case args[1] == manualTopic && len(args) == 2:
		return manualContents(), nil
	case args[1] == manualTopic:
		page, err := docs.Pages.ReadFile(strings.TrimSuffix(args[2], ".md") + ".md")
		if err != nil {
			return "", serveCommand().usageError("the manual has no page %q", args[2]).WithFix("List its pages: " + helpCommand(manualTopic))
		}
		return string(page), nil
	case code.Entry().Code == code:
		return errcode.New(code, "").Block() + "\n" + offlineHelp(code), nil
	case strings.HasPrefix(string(code), "ERR_"):
		return "", serveCommand().usageError("there is no error code %q", args[1]).WithFix("List the codes: " + helpCommand(manualTopic, "errors"))
	}
	return "", nil
}

func manualContents() string {
	var b strings.Builder
	fmt.Fprintf(&b, "USAGE:\n    %s\n\nPAGES:\n", helpCommand(manualTopic, "<PAGE>"))
	entries, _ := docs.Pages.ReadDir(".") // It is in the binary.
	for _, entry := range entries {
		title, _, _ := docs.Read(entry.Name())
		writeEntry(&b, strings.TrimSuffix(entry.Name(), ".md"), flagColumn, title)
	}
	return b.String()
}

// offlineHelp is the line that leads from an error to its page of the manual, or "" if it has none.
func offlineHelp(code errcode.Code) string {
	page, found := strings.CutSuffix(code.Entry().Page, ".md")
	if !found {
		return ""
	}
	return "Or, with no browser: " + helpCommand(manualTopic, page) + "\n"
}

func helpCommand(words ...string) string { return buildinfo.Name + " help " + strings.Join(words, " ") }
