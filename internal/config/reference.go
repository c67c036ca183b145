package config

import (
	"fmt"
	"strings"
)

// referenceIntro writes backquotes as ´, which a raw string can hold.
const referenceIntro = `# Configuration

<!-- Generated from internal/config by "make generate". Do not edit. -->

Nothing is required. A setting comes from the first of these that gives it: a flag, an ´MCP_*´ environment variable,
the YAML file named by ´--config´, the default. A key in the file is the variable in camelCase, without ´MCP_´; only
´--request-timeout´ differs, as below. ´--validate-config´ checks everything.

´´´yaml
skillsDir: /srv/skills
publicUrl: https://skills.example.com
pin: [code-review, release-notes]
policies:
  defaultTimeout: 10s
´´´

## Writing values

| Kind | Form |
|---|---|
| Switch | ´--strict´ or ´--strict=false´; elsewhere ´true´, ´false´, ´1´, ´0´, ´yes´, ´no´, ´on´ or ´off´ |
| Duration | ´500ms´, ´30s´, ´5m´, ´1h´. A bare number is milliseconds |
| Size | Bytes, or with a unit: ´KB´, ´MB´, ´GB´ (1,000s), ´KiB´, ´MiB´, ´GiB´ (1,024s) |
| List | Repeat the flag. In a variable: commas, lines or a JSON array. In the file: a YAML list. A list replaces the one from a lower source |
| Path | Relative to the working directory, in the file too. A leading ´~´ is the home directory |
| Secret | Never a flag. Give the variable or the key, or name a file that holds it: add ´_FILE´ to the variable, or ´File´ to the key |

An unknown flag or key is an error. An unknown ´MCP_*´ variable is ignored, because Kubernetes sets some, and an empty value
counts as unset. The file is UTF-8, or UTF-16 with a byte order mark, up to 8 MiB. [Tracing](observability.md#traces) takes ´OTEL_*´.
`

// Reference returns the text of docs/configuration.md.
func Reference() string {
	var b strings.Builder
	b.WriteString(strings.ReplaceAll(referenceIntro, "´", "`"))
	section := ""
	for _, setting := range Settings() {
		if setting.Section != section {
			section = setting.Section
			fmt.Fprintf(&b, "\n## %s\n\n| Flag | Variable | Default | Meaning |\n|---|---|---|---|\n", section)
		}
		for _, cell := range setting.referenceCells() {
			b.WriteString("| " + strings.ReplaceAll(cell, "|", `\|`) + " ")
		}
		b.WriteString("|\n")
	}
	return b.String()
}

func (s *Setting) referenceCells() []string {
	flag := ""
	if s.HasFlag() {
		flag = code(strings.TrimSpace("--" + s.Name + " " + s.Arg))
	}
	if s.Short != "" {
		flag = code("-"+s.Short) + ", " + flag
	}
	fallback := s.tag.Get("shown")
	if fallback == "" {
		fallback = code(s.Default)
	}
	meaning := strings.NewReplacer("<", "&lt;", "*", `\*`).Replace(s.Help)
	if len(s.Values) > 0 {
		meaning += ". One of " + code(strings.Join(s.Values, "`, `"))
	}
	if kind, noted := map[Kind]string{KindList: "List", KindSecret: "Secret"}[s.Kind]; noted {
		meaning += ". " + kind
	}
	return []string{flag, code(s.Env), fallback, meaning}
}

func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}
