package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/org/mcp-skills-server/internal/errcode"
)

// printErrors writes each of err's parts for the operator, and returns the exit code that goes with them.
func printErrors(stderr io.Writer, err error, asJSON bool) int {
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	problems := problemsIn(err)
	if asJSON {
		for _, problem := range problems {
			printJSON(stderr, problem)
		}
		return errcode.ExitCode(err)
	}
	for i, problem := range mergeSettingErrors(problems) {
		if i > 0 {
			fmt.Fprintln(stderr)
		}
		fmt.Fprintln(stderr, problem.Block())
		fmt.Fprint(stderr, offlineHelp(problem.Code))
	}
	return errcode.ExitCode(err)
}

func problemsIn(err error) []*errcode.Error {
	var problems []*errcode.Error
	for _, part := range errcode.Split(err) {
		problem, ok := errors.AsType[*errcode.Error](part)
		if !ok {
			problem = errcode.New(errcode.Internal, "%v", part)
		}
		problems = append(problems, problem)
	}
	return problems
}

// mergeSettingErrors lists the errors of one kind in one block, rather than repeat its advice for each.
func mergeSettingErrors(problems []*errcode.Error) []*errcode.Error {
	listable := []errcode.Code{errcode.InvalidSetting, errcode.InvalidConfigFile, errcode.InvalidTokensFile, errcode.InvalidPolicyFile}
	var merged []*errcode.Error
	for _, problem := range problems {
		i := slices.IndexFunc(merged, func(other *errcode.Error) bool { return other.Code == problem.Code && other.Fix == problem.Fix })
		if i < 0 || !slices.Contains(listable, problem.Code) {
			merged = append(merged, problem)
			continue
		}
		facts := merged[i].Facts()
		for _, fact := range problem.Facts() {
			if fact.Label != "File" || !slices.Contains(facts, fact) {
				facts = append(facts, fact)
			}
		}
		merged[i] = &errcode.Error{Code: problem.Code, Fix: problem.Fix, Details: facts}
	}
	return merged
}

// printJSON writes a line like the logger's, which may not exist yet, so that stderr stays machine-readable.
func printJSON(stderr io.Writer, problem *errcode.Error) {
	component := "server"
	if area := strings.ToLower(strings.Split(string(problem.Code), "_")[1]); area == "config" || area == "oauth" {
		component = area
	}
	encoder := json.NewEncoder(stderr)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(struct {
		Timestamp string       `json:"timestamp"`
		Level     string       `json:"level"`
		Component string       `json:"component"`
		Message   string       `json:"message"`
		Code      errcode.Code `json:"code"`
		Error     string       `json:"error"`
		Remedy    string       `json:"remedy"`
		Docs      string       `json:"docs"`
	}{
		time.Now().UTC().Format("2006-01-02T15:04:05.000Z"), "ERROR", component, problem.Headline(),
		problem.Code, problem.Error(), problem.Remedy(), problem.Code.Entry().DocsURL,
	})
}
