// Package policytest says what a policy gives a caller, for tests.
package policytest

import (
	"strings"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/policy"
)

// Results of Sees.
const (
	SharedOnly   = "shared/style"
	WithPayments = SharedOnly + " payments/refund payments/eu/vat"
	AllSkills    = WithPayments + " payments-old/x hr/pay"
)

// Sees lists which of AllSkills the caller may see.
func Sees(rules *policy.Policy, caller *auth.Caller) string {
	var seen []string
	for id := range strings.FieldsSeq(AllSkills) {
		if VisibilityOf(rules, caller).Allows(id) {
			seen = append(seen, id)
		}
	}
	return strings.Join(seen, " ")
}

// VisibilityOf returns the rights of the caller's view.
func VisibilityOf(rules *policy.Policy, caller *auth.Caller) catalog.Visibility {
	view, _ := rules.Viewer(emptySnapshot)(caller)
	return view.Visibility()
}

// IsAdmin reports whether the caller is an administrator.
func IsAdmin(rules *policy.Policy, caller *auth.Caller) bool {
	_, admin := rules.Viewer(emptySnapshot)(caller)
	return admin
}

func emptySnapshot() *catalog.Snapshot { return catalog.NewSnapshot(nil) }
