package errcode

import (
	"fmt"
	"strings"
)

const referenceIntro = `# Errors and exit codes

<!-- Generated from internal/errcode by "make generate". Do not edit. -->

Every problem has a stable code, shown here with its HTTP-like class and its remedy. ` + "`mcp-skills-server help CODE`" + ` gives the steps.

## Exit codes

| Code | Meaning |
|--:|---|
| 0 | Success: stdin was closed, or the command or validation passed |
| 1 | Configuration error: a setting is wrong or missing |
| 2 | Start-up error: a port cannot be opened, a file cannot be written, or the OAuth provider URL is malformed |
| 3 | Runtime error |
| 4 | ` + "`--validate-config` or `lint` found errors, or `token explain` a refusal" + ` |
| 130 | Stopped by Ctrl+C (SIGINT) |
| 143 | Stopped by SIGTERM |
`

// Reference returns the text of docs/errors.md.
func Reference() string {
	var b strings.Builder
	b.WriteString(referenceIntro)
	for _, group := range groups() {
		fmt.Fprintf(&b, "\n## %s\n", group.heading)
		for _, entry := range group.entries {
			title := entry.Title
			if entry.Page != "" {
				title = "[" + title + "](" + entry.Page + ")"
			}
			fmt.Fprintf(&b, "\n### %s\n\n%s (%d). %s.\n", entry.Code, title, entry.Class, strings.TrimSuffix(entry.Remedy, "."))
		}
	}
	return b.String()
}
