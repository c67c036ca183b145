//go:build e2e

package agents

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/org/mcp-skills-server/internal/e2e/harness"
)

// acpMessage is what an agent writes to an editor in the Agent Client Protocol.
type acpMessage struct {
	ID, Error json.RawMessage
	Method    string
	Result    struct{ SessionID string }
	Params    struct {
		ToolCall struct{ Title string }
		Options  []struct{ OptionID, Kind string }
	}
}

// askInEditor runs the agent as an editor would. Its user approves the command that ends in approved, once, and
// rejects all else. It returns the requests that reached the model, and the titles of what the user was asked.
func (u user) askInEditor(approved string, script ...step) (requests, questions []string) {
	u.t.Helper()
	u.model.take(script...)
	agent := u.atHome(u.agent.inEditor(u.t, u.model.URL)).Start(u.t)
	send := func(message object) {
		message["jsonrpc"] = "2.0"
		_, err := fmt.Fprintln(agent.Stdin, encode(message))
		harness.Must(u.t, err)
	}
	read := 0
	next := func() (message acpMessage) {
		harness.Eventually(u.t, "the agent's next message", func() bool { return strings.Contains(agent.Stdout()[read:], "\n") })
		line, _, _ := strings.Cut(agent.Stdout()[read:], "\n")
		read += len(line) + 1
		harness.Must(u.t, json.Unmarshal([]byte(line), &message))
		return message
	}
	answer := func(question acpMessage) {
		title, kind := question.Params.ToolCall.Title, "reject_once"
		if questions = append(questions, title); strings.HasSuffix(title, approved) {
			kind = "allow_once"
		}
		for _, option := range question.Params.Options {
			if option.Kind == kind {
				send(object{"id": question.ID, "result": object{"outcome": object{"outcome": "selected", "optionId": option.OptionID}}})
				return
			}
		}
		u.t.Fatalf("%s is no choice in %+v", kind, question.Params)
	}
	request := func(method string, params object) acpMessage {
		send(object{"id": method, "method": method, "params": params})
		for {
			switch message := next(); {
			case message.Error != nil:
				u.t.Fatalf("%s: %s", method, message.Error)
			case message.Method == "":
				return message
			case message.Method == "session/request_permission":
				answer(message)
			}
		}
	}
	request("initialize", object{"protocolVersion": 1, "clientCapabilities": object{}})
	session := request("session/new", object{"cwd": u.project, "mcpServers": []object{}}).Result.SessionID
	request("session/prompt", object{"sessionId": session, "prompt": []object{{"type": "text", "text": "x"}}})
	agent.Stop(u.t) // It outlives its input.
	return u.told(script), questions
}
