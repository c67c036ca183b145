package mcpserver

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/format"
	"github.com/org/mcp-skills-server/internal/skill"
)

const (
	allArguments = "ARGUMENTS"
	// maxFilledBytes bounds a body that repeats a long argument many times.
	maxFilledBytes = 4 << 20
)

// fillArguments replaces the placeholders in a prompt's body. It makes one pass,
// so a value is never itself expanded. A placeholder with no value stays as
// written, and a value with no placeholder is added at the end.
func fillArguments(body string, declared []skill.Argument, given map[string]string) (string, error) {
	values, positions := argumentValues(declared, given)
	code := skill.FindCode(body)
	positional := positionalPlaceholders(body, code, len(declared) > 1 || declared[0].Description != freeArgumentDescription)
	variables := map[int]map[string]bool{}
	isVariable := func(name string, at int) bool {
		i, inCode := skill.CodeAt(code, at)
		if inCode && variables[i] == nil {
			variables[i] = skill.Variables(body[code[i].Start:code[i].End])
		}
		return inCode && variables[i][name]
	}
	used, usedPositions := map[string]bool{}, map[int]bool{}
	var out strings.Builder
	done := 0
	for {
		next := strings.IndexAny(body[done:], "${")
		if next < 0 {
			break
		}
		at := done + next
		out.WriteString(body[done:at])
		name, length := placeholder(body[at:], values)
		index, indexLength := leadingIndex(body[at+length:])
		if positional[at] {
			name, length, index, indexLength = allArguments, 0, int(body[at+1]-'0'), len("$0")
		}
		switch indexed := name == allArguments && indexLength > 0; {
		case indexed && index < len(positions) && positions[index] != "":
			usedPositions[index], done = true, at+length+indexLength
			out.WriteString(positions[index])
		case !indexed && length > 0 && !isVariable(name, at):
			used[name], done = true, at+length
			out.WriteString(values[name])
		default:
			done = at + 1
			out.WriteByte(body[at])
		}
		if out.Len() > maxFilledBytes {
			return "", errcode.New(errcode.InvalidParams, "The arguments make the prompt longer than %s", format.Bytes(maxFilledBytes)).
				WithFix("Give shorter arguments, such as the path of a file instead of its text.")
		}
	}
	out.WriteString(body[done:])

	for i, argument := range declared {
		label, shown := argument.Name, used[argument.Name]
		switch {
		case label == freeArgument:
			label, shown = allArguments, shown || used[allArguments] || len(usedPositions) == len(positions)
		case given[freeArgument] == "":
			shown = shown || used[allArguments] || usedPositions[i]
		case label == allArguments:
			shown = false // The free argument took its placeholder.
		}
		if value := given[argument.Name]; value != "" && !shown {
			out.WriteString("\n" + label + ": " + value + "\n")
		}
	}
	return out.String(), nil
}

// argumentValues returns the value of each placeholder name that has one, and of
// each position. Without the free argument, the named ones stand in, in their order.
func argumentValues(declared []skill.Argument, given map[string]string) (values map[string]string, positions []string) {
	values = map[string]string{}
	var inOrder []string
	for _, argument := range declared {
		if value := cmp.Or(given[argument.Name], argument.Default); value != "" {
			values[argument.Name] = value
		}
		if value := given[argument.Name]; value != "" {
			inOrder = append(inOrder, value)
		}
		positions = append(positions, values[argument.Name])
	}
	values[allArguments] = cmp.Or(given[freeArgument], strings.Join(inOrder, " "))
	if free := given[freeArgument]; free != "" {
		positions = splitWords(free)
	}
	return values, positions
}

// placeholder reads $name, ${name} or {{name}} at the start of
// text. The length is zero if there is none with a value.
func placeholder(text string, values map[string]string) (name string, length int) {
	for candidate := range values {
		for _, form := range [...][2]string{{"$", ""}, {"${", "}"}, {"{{", "}}"}} {
			rest, opens := strings.CutPrefix(text, form[0])
			rest, named := strings.CutPrefix(rest, candidate)
			rest, closes := strings.CutPrefix(rest, form[1])
			if n := len(text) - len(rest); opens && named && closes && n > length && (form[1] != "" || !startsWord(rest)) {
				name, length = candidate, n
			}
		}
	}
	return name, length
}

func startsWord(text string) bool {
	r, _ := utf8.DecodeRuneInString(text)
	return r == '_' || r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r))
}

// leadingIndex reads "[N]" at the start of text, and returns N and its length.
func leadingIndex(text string) (index, length int) {
	const longest = len("[99]")
	inner, opens := strings.CutPrefix(text[:min(len(text), longest)], "[")
	digits, _, closes := strings.Cut(inner, "]")
	index, err := strconv.Atoi(digits)
	if !opens || !closes || err != nil || index < 0 {
		return 0, 0
	}
	return index, len(digits) + len("[]")
}
