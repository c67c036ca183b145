package broker

import (
	"context"
	"crypto/sha256"
	"errors"
	"time"

	"github.com/org/mcp-skills-server/internal/auth"
	"github.com/org/mcp-skills-server/internal/auth/oauth"
	"github.com/org/mcp-skills-server/internal/seal"
	"github.com/org/mcp-skills-server/telemetry"
)

const refreshPrefix = "msr_"

// Tokens are what a client is given.
type Tokens struct {
	Access    string `json:"access_token"`
	Type      string `json:"token_type"`
	ExpiresIn int    `json:"expires_in"`
	Refresh   string `json:"refresh_token"`
}

// grant is one login of one person in one client. A refresh token holds all of it.
type grant struct {
	ID         string    `json:"id"`
	Client     string    `json:"client"`
	ClientName string    `json:"name,omitempty"`
	Subject    string    `json:"sub"`
	Email      string    `json:"email,omitempty"`
	Expires    time.Time `json:"exp"`
	// Generation counts the refresh tokens.
	Generation int64        `json:"gen"`
	Upstream   oauth.Tokens `json:"up"`
	NoResource bool         `json:"noResource,omitempty"`
}

// toKeep returns the one token that the provider can be asked with again.
func toKeep(tokens oauth.Tokens) oauth.Tokens {
	if tokens.Refresh != "" {
		return oauth.Tokens{Refresh: tokens.Refresh, Scope: tokens.Scope}
	}
	return oauth.Tokens{Access: tokens.Access, Scope: tokens.Scope}
}

// identity is what the provider last said of a person.
type identity struct {
	Alias    string `json:"a,omitempty"`
	Name     string `json:"n,omitempty"`
	Personal bool   `json:"p,omitempty"`
	// Groups holds the hashes of those that the policy names, and MoreGroups says that there were others.
	Groups     []byte `json:"g,omitempty"`
	MoreGroups bool   `json:"m,omitempty"`
	// Hints holds a groupHint for each of the others.
	Hints []byte `json:"o,omitempty"`
	// GroupsSum is that of the groupTable that chose them.
	GroupsSum uint32 `json:"h,omitempty"`
	// AsOf is in Unix milliseconds.
	AsOf     int64         `json:"t"`
	Lifetime time.Duration `json:"l"`
}

// accessToken is sent with every request, so its keys are short.
type accessToken struct {
	identity
	Subject      string `json:"s"`
	Email        string `json:"e,omitempty"`
	Grant        string `json:"i"`
	GrantExpires int64  `json:"x"`
}

func (b *Broker) identityOf(found oauth.Identity, upstream oauth.Tokens) identity {
	id := identity{Alias: found.Alias, Name: found.Name, Personal: found.Personal, AsOf: time.Now().UnixMilli(), Lifetime: accessLifetime}
	b.groups.Load().pack(auth.NewCaller(found).Groups, &id)
	// A provider that wants to be asked more often is.
	if seconds, _ := upstream.ExpiresIn.Int64(); seconds > 0 {
		id.Lifetime = time.Duration(min(seconds, int64(accessLifetime.Seconds()))) * time.Second
	}
	return id
}

func (b *Broker) issue(g grant, id identity) Tokens {
	lifetime := min(id.Lifetime, time.Until(g.Expires))
	access := accessToken{identity: id, Subject: g.Subject, Email: g.Email, Grant: g.ID, GrantExpires: g.Expires.UnixMilli()}
	return Tokens{
		Access: sealValue(b, auth.IssuedPrefix, access, time.Now().Add(lifetime)), Type: "Bearer", ExpiresIn: int(lifetime.Seconds()),
		Refresh: sealValue(b, refreshPrefix, g, g.Expires),
	}
}

type verifiedToken struct {
	caller *auth.Caller
	groups *groupTable
}

// Verify implements auth.Issuer. It never asks the provider.
func (b *Broker) Verify(ctx context.Context, token string, hash [sha256.Size]byte) (*auth.Caller, *oauth.Check) {
	groups := b.groups.Load()
	known, ok := b.verified.Get(hash)
	if !ok || known.groups != groups || !time.Now().Before(known.caller.Expires) {
		access, expires, err := openValue[accessToken](b, auth.IssuedPrefix, token)
		switch {
		case errors.Is(err, seal.ErrExpired):
			return nil, rejected(oauth.ExpiryCheck, "The token has expired", expires.UTC().Format(time.RFC3339))
		case err != nil:
			return nil, rejected("seal", "The token was not issued by this server", "a token of another public URL or MCP_CLUSTER_KEY, or one that was cut off")
		case groups.outdates(access.identity):
			return nil, rejected(oauth.ExpiryCheck, "The policy names groups that the token was issued without", "a token from before that change")
		}
		known = verifiedToken{groups: groups, caller: auth.NewCaller(oauth.Identity{
			Subject: access.Subject, Alias: access.Alias, Name: access.Name, Email: access.Email, Personal: access.Personal,
			Groups: groups.unpack(access.Groups), Expires: expires,
		})}
		known.caller.Login, known.caller.LoginExpires = access.Grant, time.UnixMilli(access.GrantExpires)
		if id := access.identity; id.MoreGroups {
			known.caller.OutdatedIf(func() bool { return b.groups.Load().mayBlock(id) })
		}
		b.verified.Add(hash, known)
	}
	if failed := b.CheckLogin(ctx, known.caller.Login, known.caller.LoginExpires); failed != nil {
		return nil, failed
	}
	return known.caller, nil
}

// CheckLogin implements auth.Issuer.
func (b *Broker) CheckLogin(ctx context.Context, id string, expires time.Time) *oauth.Check {
	switch revoked, err := b.revoked.Contains(ctx, id, expires); {
	case err != nil:
		return &oauth.Check{Name: "revocation", Outcome: oauth.Unavailable, Cause: err}
	case revoked:
		return rejected("revocation", "The login has been ended", "a revoked token")
	}
	return nil
}

func rejected(name, problem, found string) *oauth.Check {
	return &oauth.Check{
		Name: name, Outcome: oauth.Rejected, Problem: problem, Expected: "a current token of this server", Found: found, Fix: "Refresh the token, or log in again.",
	}
}

// revoke ends a login here. The provider is not told: several would then end all of the person's logins.
func (b *Broker) revoke(ctx context.Context, g grant) { b.revoked.Add(ctx, g.ID, g.Expires) }

// Revoke ends the login that an access token or a refresh token belongs to, as in RFC 7009. It ignores any other text.
func (b *Broker) Revoke(ctx context.Context, token string) {
	g, _, err := openValue[grant](b, refreshPrefix, token)
	if access, _, invalid := openValue[accessToken](b, auth.IssuedPrefix, token); invalid == nil {
		g, err = grant{ID: access.Grant, Subject: access.Subject, Email: access.Email, Expires: time.UnixMilli(access.GrantExpires)}, nil
	}
	if err == nil {
		b.revoke(ctx, g)
		audit(ctx, telemetry.GrantLogout, g, nil)
	}
}
