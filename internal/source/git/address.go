// Package git fetches one commit of a repository over HTTPS or SSH.
//
// It uses only go-git's wire and pack formats. The rest of that library brings
// OpenPGP and its start-up cost, cannot cancel an SSH handshake, and unpacks
// without limits.
package git

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/org/mcp-skills-server/internal/source/remote"
)

// Address is a repository and a ref. It implements remote.Address.
type Address struct {
	// url has the scheme http, https or ssh. The path of an ssh URL may be relative.
	url       *url.URL
	account   string // the user name of an HTTP address, which url lacks
	ref       string
	subfolder string
	// searchedTips are those of the last history that lacked the pinned commit.
	searchedTips []plumbing.Hash
	lastSigned   knownSignatures
}

// Parse reads "git+URL[#ref[:subfolder]]". The URL may have the short SSH form, user@host:path.
func Parse(location string) (*Address, error) {
	address, fragment, _ := strings.Cut(strings.TrimPrefix(location, "git+"), "#")
	parsed, err := parseURL(address)
	if err != nil {
		return nil, err
	}
	ref, subfolder, _ := strings.Cut(fragment, ":")
	if subfolder, err = remote.ParseSubfolder(subfolder); err != nil {
		return nil, err
	}
	if plumbing.IsHash(ref) {
		ref = strings.ToLower(ref)
	}
	repository := &Address{url: parsed, ref: cmp.Or(ref, "HEAD"), subfolder: subfolder}
	if parsed.Scheme != "ssh" {
		repository.account, parsed.User = parsed.User.Username(), nil
	}
	return repository, nil
}

var errMalformed = errors.New("the address is malformed; write git+https://HOST/PATH or git+ssh://USER@HOST/PATH, then [#ref[:subfolder]]")

func parseURL(address string) (*url.URL, error) {
	if !strings.Contains(address, "://") {
		return parseShortSSH(address)
	}
	parsed, err := url.Parse(address)
	if err != nil {
		// Its text would repeat the address, and any password in it.
		return nil, errMalformed
	}
	_, hasPassword := parsed.User.Password()
	switch {
	case parsed.Scheme != "https" && parsed.Scheme != "http" && parsed.Scheme != "ssh":
		return nil, fmt.Errorf("git+%s is not supported; use git+https or git+ssh, or give a local checkout as a folder", parsed.Scheme)
	case hasPassword, parsed.RawQuery != "", parsed.User != nil && parsed.Scheme != "ssh" && !namesAccount(parsed):
		return nil, remote.ErrSecretInAddress
	case parsed.Hostname() == "", parsed.Scheme == "ssh" && parsed.Path == "":
		return nil, errMalformed
	}
	if parsed.Scheme == "ssh" && strings.HasPrefix(parsed.Path, "/~") {
		parsed.Path = parsed.Path[1:]
	}
	return parsed, nil
}

func parseShortSSH(address string) (*url.URL, error) {
	login, path, _ := strings.Cut(address, ":")
	user, host, _ := strings.Cut(login, "@")
	if user == "" || host == "" || path == "" || strings.Contains(login, "/") {
		return nil, errMalformed
	}
	return &url.URL{Scheme: "ssh", User: url.User(user), Host: host, Path: path}, nil
}

// Host implements remote.Address.
func (a *Address) Host() string { return a.url.Host }

// Encrypted implements remote.Address.
func (a *Address) Encrypted() bool { return a.url.Scheme != "http" }

// Subfolder implements remote.Address.
func (a *Address) Subfolder() string { return a.subfolder }

// Pinned implements remote.Address.
func (a *Address) Pinned() (string, bool) { return a.ref, plumbing.IsHash(a.ref) }
