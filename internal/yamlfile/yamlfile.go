// Package yamlfile reads the YAML files that people write by hand. It accepts them however an editor saved them,
// refuses unknown and repeated keys, and reports every mistake with its line.
package yamlfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// MaxSize is the largest file that is read, in bytes.
const MaxSize = 8 << 20

// Problem is one mistake in a file. Several come joined by errors.Join.
type Problem struct {
	// Line is 0 when the mistake has no place.
	Line    int
	Message string
}

func (p *Problem) Error() string {
	if p.Line == 0 {
		return p.Message
	}
	return fmt.Sprintf("line %d: %s", p.Line, p.Message)
}

// ReadFile returns a file's bytes, or an error if there are more than MaxSize.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, MaxSize+1))
	if err != nil {
		return nil, err
	}
	if len(data) > MaxSize {
		return nil, &Problem{Message: fmt.Sprintf("the file is larger than %d MiB", MaxSize>>20)}
	}
	return data, nil
}

// Parse returns the root node of the file's one document, or nil if the file holds nothing.
func Parse(data []byte) (*yaml.Node, error) {
	text := mendComments(Text(data))
	if err := checkEncoding(text); err != nil {
		return nil, err
	}
	text = undoPasting(text)
	root, err := parseDocument(text)
	if tab := regexp.MustCompile(tabIndent).FindStringIndex(text); err != nil && tab != nil {
		root, err = parseWithTabs(text, 1+strings.Count(text[:tab[0]], "\n"))
	}
	if err != nil || root == nil {
		return nil, err
	}
	if problems := checkSpelling(root, strings.Split(text, "\n")); len(problems) > 0 {
		return nil, errors.Join(problems...)
	}
	return root, nil
}

// parseWithTabs tries the usual widths of a tab. YAML forbids tabs as indentation, but their meaning is mostly plain.
func parseWithTabs(text string, firstTab int) (root *yaml.Node, err error) {
	for _, width := range []int{8, 4, 2} {
		expanded := expandTabs(text, width)
		if root, err = parseDocument(expanded); err == nil && root != nil && checkSpelling(root, strings.Split(expanded, "\n")) == nil {
			return root, nil
		}
	}
	if err != nil {
		return nil, errors.Join(&Problem{Line: firstTab, Message: "this line is indented with a tab, which YAML forbids; indent with spaces"}, err)
	}
	return root, nil
}

func parseDocument(text string) (*yaml.Node, error) {
	var root *yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, syntaxProblem(err)
		}
		if len(document.Content) == 0 || IsNull(document.Content[0]) {
			continue
		}
		if root != nil {
			return nil, &Problem{Line: document.Line, Message: `a second document starts here; remove the "---" and merge the two`}
		}
		root = document.Content[0]
	}
}

// IsNull reports whether a key was left without a value.
func IsNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}

// Resolve follows an alias to the node that it names.
func Resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

const linePrefix = `^(?:yaml: )?(?:line (\d+): )?`

func problemFrom(message string) *Problem {
	match := regexp.MustCompile(linePrefix).FindStringSubmatch(message)
	line, _ := strconv.Atoi(match[1])
	return &Problem{Line: line, Message: message[len(match[0]):]}
}

func syntaxProblem(err error) *Problem {
	problem := problemFrom(err.Error())
	hint := "check the indentation, brackets and quotes near here"
	switch message := problem.Message; {
	case strings.Contains(message, "escape"), strings.Contains(message, "hexdecimal"):
		hint = "put a value with backslashes, such as a Windows path, in single quotes"
	case strings.Contains(message, "alphabetic or numeric"), strings.Contains(message, "unknown anchor"):
		hint = `put a value that starts with "*" or "&" in quotes`
	case strings.Contains(message, "mapping values"):
		hint = `check the indentation, and put a value that holds ": " in quotes`
	case strings.Contains(message, "cannot start any token"):
		hint = "remove any Markdown fence, and put a value that starts with @, % or ` in quotes"
	case strings.Contains(message, "control characters"):
		hint = "save the file as plain UTF-8 text"
	}
	problem.Message = "invalid YAML: " + problem.Message + "; " + hint
	return problem
}

var curlyQuoted = regexp.MustCompile(`^[“”„‘’].*[“”‘’]$`)

// checkSpelling finds what is valid to the parser but would be misread: repeated keys, curly quotes and broken lists.
func checkSpelling(node *yaml.Node, lines []string) []error {
	var problems []error
	if node.Kind == yaml.ScalarNode && node.Style == 0 && curlyQuoted.MatchString(node.Value) {
		problems = append(problems, &Problem{Line: node.Line, Message: `the value is in curly quotes; use straight ones (")`})
	}
	if isBrokenList(node, lines) {
		problems = append(problems, &Problem{Line: node.Line, Message: `this list reads as one value; line up its dashes, and put a space after each`})
	}
	firstLine := map[string]int{}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 && child.Kind == yaml.ScalarNode {
			if line, repeated := firstLine[child.Value]; repeated {
				message := fmt.Sprintf("key %q is already set on line %d; keep one", child.Value, line)
				problems = append(problems, &Problem{Line: child.Line, Message: message})
			}
			firstLine[child.Value] = child.Line
		}
		if node.Kind == yaml.SequenceNode && node.Style == yaml.FlowStyle && child.Style == 0 && strings.Contains(child.Value, "，") {
			problems = append(problems, &Problem{Line: child.Line, Message: `the list has a full-width comma; use a plain one (,), or put the value in quotes`})
		}
		problems = append(problems, checkSpelling(child, lines)...)
	}
	return problems
}

// isBrokenList recognises an unquoted value that has swallowed a line with a dash: "-a", or "- b" indented too far.
func isBrokenList(node *yaml.Node, lines []string) bool {
	if node.Kind != yaml.ScalarNode || node.Style != 0 || node.Value == "" || node.Line > len(lines) {
		return false
	}
	line := strings.TrimSpace(lines[node.Line-1])
	if strings.Contains(line, node.Value) {
		return node.Value[0] == '-' && node.ShortTag() == "!!str" && strings.HasPrefix(line, node.Value)
	}
	return strings.Contains(node.Value, " -") && node.Line < len(lines) && strings.HasPrefix(strings.TrimSpace(lines[node.Line]), "-")
}
