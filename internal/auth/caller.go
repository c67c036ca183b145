// Package auth decides who is calling, and how fast they may ask.
package auth

import (
	"sync/atomic"
	"time"
)

// Kind says how a caller proved who they are.
type Kind string

// The kinds of caller.
const (
	KindLocal     Kind = "local"     // the person who started the process, on stdio
	KindAnonymous Kind = "anonymous" // an HTTP caller of a server without authentication
	KindToken     Kind = "token"     // the holder of a token from the tokens file
	KindOAuth     Kind = "oauth"     // someone whom the login provider vouches for
)

// Caller is a verified identity. It holds no secret, so it can be sent to another replica or
// sealed into a cookie. Callers are shared between requests and must not be changed.
type Caller struct {
	Kind    Kind   `json:"kind"`
	Subject string `json:"subject"`
	// Alias is a second name that a policy's subjects can match, such as "github:octocat".
	Alias  string   `json:"alias,omitempty"`
	Groups []string `json:"groups,omitempty"`
	// Name is only for display.
	Name string `json:"name,omitempty"`
	// Email is in lower case, and is set only when the provider has verified it.
	Email string `json:"email,omitempty"`
	// Personal says that the owner of the address's domain does not manage the account, so the domain grants nothing.
	Personal bool `json:"personal,omitempty"`
	// Expires is zero for a caller who never expires.
	Expires time.Time `json:"expires,omitzero"`
	// Admin marks a token made with --admin. Ask the policy, which can name others.
	Admin bool `json:"admin,omitempty"`
	// Entry fingerprints a static token's entry in the tokens file.
	Entry string `json:"entry,omitempty"`
	// Login identifies a login through the broker, which can be ended before LoginExpires.
	Login        string    `json:"login,omitempty"`
	LoginExpires time.Time `json:"loginExpires,omitzero"`

	memo *callerMemo
}

// callerMemo keeps what would otherwise be worked out on every request. A decoded Caller has none.
type callerMemo struct {
	key   string
	grant atomic.Value
	// outdated may be nil.
	outdated func() bool
}

// OutdatedIf gives StillValid a further test, for a new caller whose token leaves groups out.
func (c *Caller) OutdatedIf(test func() bool) { c.memo.outdated = test }

func (c *Caller) outdated() bool { return c.memo != nil && c.memo.outdated != nil && c.memo.outdated() }

// Local returns the stdio user, who is an administrator.
func Local() *Caller {
	return memoized(Caller{Kind: KindLocal, Subject: "local"})
}

func memoized(c Caller) *Caller {
	c.memo = &callerMemo{key: c.Key()}
	return &c
}

// Key identifies the caller across tokens and replicas. It includes the kind, so a static token
// and a provider's account never share a session or a rate limit, whatever their subjects.
func (c *Caller) Key() string {
	if c.memo != nil {
		return c.memo.key
	}
	return string(c.Kind) + ":" + c.Subject
}

// GrantCache is where the policy keeps what it gives this caller. It is nil for a decoded Caller.
func (c *Caller) GrantCache() *atomic.Value {
	if c.memo == nil {
		return nil
	}
	return &c.memo.grant
}

func (c *Caller) expired(now time.Time) bool {
	return !c.Expires.IsZero() && !now.Before(c.Expires)
}
