package auth

import (
	"context"
	"crypto/sha256"
	"slices"
	"strings"
	"time"

	"github.com/org/mcp-skills-server/internal/errcode"
)

// Reference stands for a caller inside a sealed link. A model has to copy that link, so it is as short as can be.
type Reference struct {
	// Entry is all that a static token's holder needs.
	Entry    string `json:"t,omitempty"`
	Subject  string `json:"s,omitempty"`
	Alias    string `json:"a,omitempty"`
	Email    string `json:"e,omitempty"`
	Personal bool   `json:"p,omitempty"`
	// Groups are positions among the groups that the policy names, and GroupsHash identifies that list.
	Groups     []int  `json:"g,omitempty"`
	GroupsHash []byte `json:"h,omitempty"`
	Login      string `json:"l,omitempty"`
	// LoginExpires is in Unix milliseconds.
	LoginExpires int64 `json:"x,omitempty"`
}

// Reference returns one for a caller who has logged in, and the time when their access ends, which is zero for never.
func (c *Caller) Reference(namedGroups func() []string) (Reference, time.Time) {
	if c.Kind == KindToken {
		return Reference{Entry: c.Entry}, c.Expires
	}
	ref := Reference{Subject: c.Subject, Alias: c.Alias, Email: c.Email, Personal: c.Personal}
	// A brokered login may be in groups that its token leaves out.
	if len(c.Groups) > 0 || c.Login != "" {
		named := namedGroups()
		ref.GroupsHash = hashGroups(named)
		for _, group := range c.Groups {
			if i := slices.Index(named, group); i >= 0 {
				ref.Groups = append(ref.Groups, i)
			}
		}
	}
	if c.Login == "" {
		return ref, c.Expires
	}
	// The login outlasts each of its access tokens, and Resolve notices when it is ended.
	ref.Login, ref.LoginExpires = c.Login, c.LoginExpires.UnixMilli()
	return ref, c.LoginExpires
}

func hashGroups(names []string) []byte {
	sum := sha256.Sum256([]byte(strings.Join(names, "\x00")))
	return sum[:9]
}

// Resolve returns the caller that a reference stands for, unless their token has been revoked or their login ended.
func (a *Authenticator) Resolve(ctx context.Context, ref Reference, namedGroups func() []string) (*Caller, *Error) {
	return a.counted(a.resolve(ctx, ref, namedGroups))
}

func (a *Authenticator) resolve(ctx context.Context, ref Reference, namedGroups func() []string) (*Caller, *Error) {
	switch {
	case ref.Entry != "" && a.tokens != nil:
		if a.tokens.Load().entries[ref.Entry] == nil {
			a.reloadTokens() // Another replica may have seen a new token first.
		}
		caller := a.tokens.Load().entries[ref.Entry]
		if failed := staticFailure(caller); failed != nil {
			return nil, a.ErrorFor(failed, "")
		}
		return caller, nil
	case ref.Entry != "" || a.verifier == nil || ref.Login != "" && a.issuer == nil:
		return nil, a.invalidToken(errcode.New(errcode.TokenRejected, "The server no longer takes this kind of login"))
	case ref.Login != "":
		if failed := a.issuer.CheckLogin(ctx, ref.Login, time.UnixMilli(ref.LoginExpires)); failed != nil {
			return nil, a.ErrorFor(failed, ref.Subject)
		}
	}
	caller := Caller{Kind: KindOAuth, Subject: ref.Subject, Alias: ref.Alias, Email: ref.Email, Personal: ref.Personal}
	if ref.GroupsHash != nil {
		named := namedGroups()
		// A group that was left out may be one that the policy now blocks.
		if !slices.Equal(ref.GroupsHash, hashGroups(named)) {
			return nil, a.invalidToken(errcode.New(errcode.TokenRejected, "The policy's groups have changed"))
		}
		for _, i := range ref.Groups {
			caller.Groups = append(caller.Groups, named[i])
		}
	}
	return memoized(caller), nil
}
