package yamlfile

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/org/mcp-skills-server/internal/suggest"
)

// DecodeNode fills out from a parsed node, refusing keys that out's type does not have.
func DecodeNode(node *yaml.Node, out any) error {
	var problems []error
	err := node.Decode(out)
	if mismatch, ok := errors.AsType[*yaml.TypeError](err); ok {
		for _, message := range mismatch.Errors {
			problems = append(problems, typeProblem(message))
		}
	} else if problem, ok := errors.AsType[*Problem](err); ok {
		return problem
	} else if err != nil {
		// This includes runaway aliases, so the walk below never meets them.
		return problemFrom(err.Error())
	}
	return errors.Join(append(unknownKeys(node, reflect.TypeOf(out), map[visit]bool{}), problems...)...)
}

// UnknownKey describes a key that is not among the known ones, and names the nearest.
func UnknownKey(line int, key string, known []string) *Problem {
	const fewEnoughToList = 12
	message := fmt.Sprintf("unknown key %q", key)
	if nearest, ok := suggest.Closest(key, known); ok {
		message += fmt.Sprintf("; did you mean %q?", nearest)
	} else if len(known) <= fewEnoughToList {
		message += "; the keys here are " + strings.Join(known, ", ")
	}
	return &Problem{Line: line, Message: message}
}

type visit struct {
	node   *yaml.Node
	target reflect.Type
}

func unknownKeys(node *yaml.Node, target reflect.Type, seen map[visit]bool) []error {
	node = Resolve(node)
	for target.Kind() == reflect.Pointer {
		target = target.Elem()
	}
	decodesItself := reflect.PointerTo(target).Implements(reflect.TypeFor[yaml.Unmarshaler]())
	if decodesItself || target == reflect.TypeFor[yaml.Node]() || seen[visit{node, target}] {
		return nil
	}
	seen[visit{node, target}] = true

	var problems []error
	switch {
	case node.Kind == yaml.SequenceNode && target.Kind() == reflect.Slice:
		for _, item := range node.Content {
			problems = append(problems, unknownKeys(item, target.Elem(), seen)...)
		}
	case node.Kind == yaml.MappingNode && target.Kind() == reflect.Map:
		for i := 1; i < len(node.Content); i += 2 {
			problems = append(problems, unknownKeys(node.Content[i], target.Elem(), seen)...)
		}
	case node.Kind == yaml.MappingNode && target.Kind() == reflect.Struct:
		fields := fieldTypes(target)
		for i := 0; i+1 < len(node.Content); i += 2 {
			key, value := node.Content[i], node.Content[i+1]
			if field, ok := fields[key.Value]; ok {
				problems = append(problems, unknownKeys(value, field, seen)...)
			} else if key.Value == "<<" {
				problems = append(problems, unknownKeys(value, target, seen)...)
			} else {
				problems = append(problems, UnknownKey(key.Line, key.Value, slices.Sorted(maps.Keys(fields))))
			}
		}
	}
	return problems
}

func fieldTypes(target reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for field := range target.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("yaml"), ",")
		switch {
		case strings.Contains(options, "inline") && field.Type.Kind() == reflect.Struct:
			maps.Copy(fields, fieldTypes(field.Type))
		case name == "-" || !field.IsExported():
		case name == "":
			fields[strings.ToLower(field.Name)] = field.Type
		default:
			fields[name] = field.Type
		}
	}
	return fields
}

const cannotUnmarshal = `(?s)^cannot unmarshal !!(\w+).* into (.+)$`

// typeProblem rewords the decoder's message, which names Go types and quotes a value that may be secret.
func typeProblem(message string) *Problem {
	problem := problemFrom(message)
	match := regexp.MustCompile(cannotUnmarshal).FindStringSubmatch(problem.Message)
	if match == nil {
		return problem
	}
	found, known := map[string]string{"seq": "a list", "map": "keys and values"}[match[1]]
	if !known {
		found = "a single value of another kind"
	}
	expected := "keys and values"
	switch goType := match[2]; {
	case strings.HasPrefix(goType, "[]"):
		expected = "a list, such as [a, b]"
	case goType == "string":
		expected = "text"
	case goType == "bool":
		expected = "true or false"
	case goType == "time.Duration":
		expected = "a duration, such as 30s"
	case strings.HasPrefix(goType, "int"), strings.HasPrefix(goType, "uint"), strings.HasPrefix(goType, "float"):
		expected = "a number"
	}
	problem.Message = "expected " + expected + ", but found " + found
	return problem
}
