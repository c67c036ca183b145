package login

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/oauth2"

	"github.com/org/mcp-skills-server/internal/buildinfo"
	"github.com/org/mcp-skills-server/internal/client/atomicfile"
	"github.com/org/mcp-skills-server/internal/client/lockfile"
	"github.com/org/mcp-skills-server/internal/errcode"
)

const recordVersion = 1

// record is the stored login for one server. A static token has only AccessToken.
type record struct {
	Version       int       `json:"version"`
	Server        string    `json:"server"`
	AccessToken   string    `json:"accessToken"`
	RefreshToken  string    `json:"refreshToken,omitempty"`
	Expires       time.Time `json:"expires,omitzero"`
	RenewAt       time.Time `json:"renewAt,omitzero"`
	ClientID      string    `json:"clientId,omitempty"`
	TokenURL      string    `json:"tokenUrl,omitempty"`
	RevocationURL string    `json:"revocationUrl,omitempty"`
}

func (r *record) due() bool {
	return r.RefreshToken != "" && !r.RenewAt.IsZero() && time.Now().After(r.RenewAt)
}

func (r *record) setToken(token *oauth2.Token) {
	r.AccessToken, r.RefreshToken, r.Expires, r.RenewAt = token.AccessToken, token.RefreshToken, token.Expiry, time.Time{}
	if !token.Expiry.IsZero() {
		// Laptops that start together would otherwise reach the identity provider together all day.
		half := max(time.Until(token.Expiry)/2, 0)
		margin := min(renewalMargin, half)
		r.RenewAt = token.Expiry.Add(-margin - rand.N(half-margin+1)) //nolint:gosec // Not a secret.
	}
}

func (r *record) config() *oauth2.Config {
	return &oauth2.Config{ClientID: r.ClientID, Endpoint: oauth2.Endpoint{TokenURL: r.TokenURL, AuthStyle: oauth2.AuthStyleInParams}}
}

func storeDir() (string, error) {
	dir, err := os.UserConfigDir()
	if err != nil {
		return "", errcode.New(errcode.CannotWrite, "There is no folder for logins").Wrap(err).WithFix("Set HOME")
	}
	return filepath.Join(dir, buildinfo.Name, "logins"), nil
}

func recordPath(server string) (string, error) {
	dir, err := storeDir()
	return filepath.Join(dir, fmt.Sprintf("%.16x.json", sha256.Sum256([]byte(server)))), err
}

// load returns an empty record if there is no login, as for a user who has no home.
func load(server string) (record, error) {
	if path, err := recordPath(server); err == nil {
		return read(path)
	}
	return record{}, nil
}

func read(path string) (stored record, _ error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return stored, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &stored)
	}
	if err == nil && stored.Version != recordVersion {
		err = fmt.Errorf("it has version %d, and this program reads version %d", stored.Version, recordVersion)
	}
	if err != nil {
		return record{}, errcode.New(errcode.InvalidSetting, "The stored login cannot be read: %v", err).With("Path", path).
			WithFix("Log in again: " + buildinfo.Name + " login URL")
	}
	return stored, nil
}

// save needs the lock.
func save(stored record) error {
	stored.Version = recordVersion
	path, err := recordPath(stored.Server)
	if err != nil {
		return err
	}
	data, err := json.MarshalIndent(stored, "", "  ")
	if err != nil {
		return err
	}
	return atomicfile.Write(path, data, 0o600)
}

func replace(ctx context.Context, stored record) error {
	unlock, err := lock(ctx, stored.Server)
	if err != nil {
		return err
	}
	defer unlock()
	return save(stored)
}

func lock(ctx context.Context, server string) (unlock func(), _ error) {
	path, err := recordPath(server)
	if err != nil {
		return nil, err
	}
	held, err := lockfile.Acquire(ctx, path+".lock", 0o700, nil)
	if err != nil {
		return nil, errcode.New(errcode.CannotWrite, "The stored login cannot be locked").With("Path", path).Wrap(err)
	}
	return func() { held.ReleaseFor(path) }, nil
}

// Servers lists those that have a stored login. The error names the logins that cannot be read.
func Servers() (servers []string, _ error) {
	dir, err := storeDir()
	if err != nil {
		return nil, err
	}
	names, err := fs.Glob(os.DirFS(dir), "*.json")
	for _, name := range names {
		stored, unreadable := read(filepath.Join(dir, name))
		if err = errors.Join(err, unreadable); stored.Server != "" {
			servers = append(servers, stored.Server)
		}
	}
	return servers, err
}
