package auth

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/org/mcp-skills-server/internal/auth/authfile"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/yamlfile"
)

// tokenPrefix marks a static token, so that a revoked one is never sent to the login provider.
const tokenPrefix = "mss_"

type tokenHash = [sha256.Size]byte

// hashToken needs no salt or stretching: a token is random, unlike a password.
func hashToken(token string) tokenHash { return sha256.Sum256(append(make([]byte, 0, 128), token...)) }

// Token is one entry of the tokens file.
type Token struct {
	SHA256  string    `yaml:"sha256"`
	Subject string    `yaml:"subject"`
	Groups  []string  `yaml:"groups,omitempty,flow"`
	Admin   bool      `yaml:"admin,omitempty"`
	Created time.Time `yaml:"created,omitempty"`
	Expires time.Time `yaml:"expires,omitempty"`
}

// ID is the start of the hash: enough to name the token in a list.
func (t Token) ID() string { return t.SHA256[:12] }

// caller's fingerprint covers all that the entry grants, so any edit ends the token's streams.
func (t Token) caller() *Caller {
	entry := sha256.Sum256(fmt.Appendf(nil, "%s %q %q %t %d", t.SHA256, t.Subject, t.Groups, t.Admin, t.Expires.Unix()))
	return memoized(Caller{
		Kind: KindToken, Subject: t.Subject, Groups: t.Groups, Admin: t.Admin, Expires: t.Expires,
		Entry: hex.EncodeToString(entry[:16]),
	})
}

// tokenSet is one version of the tokens file.
type tokenSet struct {
	byHash  map[tokenHash]*Caller
	entries map[string]*Caller
}

func newTokenSet() *tokenSet {
	return &tokenSet{byHash: map[tokenHash]*Caller{}, entries: map[string]*Caller{}}
}

func (s *tokenSet) add(hash tokenHash, caller *Caller) {
	s.byHash[hash], s.entries[caller.Entry] = caller, caller
}

func parseTokenSet(raw []byte) (*tokenSet, error) {
	_, tokens, err := parseTokens(raw)
	if err != nil {
		return nil, err
	}
	set := newTokenSet()
	for _, token := range tokens {
		var hash tokenHash
		if _, err := hex.Decode(hash[:], []byte(token.SHA256)); err != nil {
			return nil, err
		}
		set.add(hash, token.caller())
	}
	return set, nil
}

// parseTokens also returns the root node, which an edit changes in order to keep its comments.
func parseTokens(raw []byte) (*yaml.Node, []Token, error) {
	var tokens []Token
	firstLine := map[string]int{}
	root, err := authfile.ReadVersioned(raw, map[string]authfile.Reader{"tokens": authfile.Each(func(node *yaml.Node) error {
		token, err := readToken(node)
		if err != nil {
			return err
		}
		if line, repeated := firstLine[token.SHA256]; repeated {
			return authfile.ErrorAt(node, "this token is also on line %d; keep one entry", line)
		}
		firstLine[token.SHA256] = node.Line
		tokens = append(tokens, token)
		return nil
	})})
	return root, tokens, err
}

func readToken(node *yaml.Node) (Token, error) {
	var t Token
	if node.Kind != yaml.MappingNode {
		return t, authfile.ErrorAt(node, `expected an entry with "sha256" and "subject"; the file holds hashes, never tokens`)
	}
	if expires := authfile.ValueOf(node, "expires"); expires != nil && yamlfile.IsNull(yamlfile.Resolve(expires)) {
		return t, authfile.ErrorAt(expires, `"expires" is blank; write a date such as 2030-01-31, or remove the key for a token that never expires`)
	}
	err := authfile.ReadMapping(node, map[string]authfile.Reader{
		"sha256":  authfile.Text(func(v string) (err error) { t.SHA256, err = cleanHash(v); return err }),
		"subject": authfile.Text(func(v string) (err error) { t.Subject, err = authfile.CleanName(v); return err }),
		"groups":  authfile.TextsInto(&t.Groups, authfile.CleanName),
		"admin":   authfile.FlagInto(&t.Admin),
		"created": authfile.Text(func(v string) (err error) { t.Created, err = ParseTime(v); return err }),
		"expires": authfile.Text(func(v string) (err error) { t.Expires, err = ParseTime(v); return err }),
	})
	if err == nil && (t.SHA256 == "" || t.Subject == "") {
		err = authfile.ErrorAt(node, `a token needs both "sha256" and "subject"`)
	}
	return t, err
}

// cleanHash never repeats a bad value, which may be the token itself.
func cleanHash(value string) (string, error) {
	value = strings.TrimRight(strings.TrimPrefix(strings.ToLower(value), "sha256:"), " -")
	if hash, err := hex.DecodeString(value); err != nil || len(hash) != sha256.Size {
		return "", errors.New(`sha256 must be the token's hash, 64 hex digits: printf %s "$TOKEN" | sha256sum`)
	}
	if empty := hashToken(""); value == hex.EncodeToString(empty[:]) {
		return "", errors.New("this is the hash of an empty token; the variable that was hashed had no value")
	}
	return value, nil
}

// ParseTime reads a date, which means the start of that day in UTC, or a date and time.
func ParseTime(value string) (time.Time, error) {
	for _, layout := range []string{
		time.RFC3339, time.DateOnly, time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04:05Z07:00", "2006-01-02T15:04:05Z0700",
	} {
		// The zero time would mean "never expires".
		if t, err := time.Parse(layout, value); err == nil && !t.IsZero() {
			return t.UTC(), nil
		}
	}
	return time.Time{}, fmt.Errorf("%.40q is not a date; write 2030-01-31 or 2030-01-31T12:00:00Z", value)
}

// ReadTokens returns the entries of a tokens file.
func ReadTokens(path string) ([]Token, error) {
	raw, err := authfile.Read(path)
	if err != nil {
		return nil, authfile.Error(errcode.InvalidTokensFile, path, err)
	}
	_, tokens, err := parseTokens(raw)
	if err != nil {
		return nil, authfile.Error(errcode.InvalidTokensFile, path, err)
	}
	return tokens, nil
}
