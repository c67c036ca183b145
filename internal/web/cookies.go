package web

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/org/mcp-skills-server/internal/seal"
)

const (
	sessionCookie = "skills-session"
	attemptPrefix = "skills-login-"
	browserCookie = "skills-browser"

	// A browser keeps 4,096 bytes in a cookie, and a token that lists many groups needs several.
	cookiePartBytes = 3800
	maxCookieParts  = 8
)

var errCookieTooLarge = errors.New("the value does not fit in the browser's cookies")

// cookieJar keeps values in the browser, which can neither read nor change them.
type cookieJar struct {
	keys         *seal.Keyring
	prefix, path string
	secure       bool
}

func newCookieJar(keys *seal.Keyring, public *url.URL) *cookieJar {
	jar := &cookieJar{keys: keys, path: public.EscapedPath() + "/", secure: public.Scheme == "https"}
	switch {
	case jar.secure && jar.path == "/":
		jar.prefix = "__Host-" // No sibling domain can plant such a cookie.
	case jar.secure:
		jar.prefix = "__Secure-"
	}
	// Browsers share a host's cookies among its ports, and each port may be another server.
	if port := public.Port(); port != "" {
		jar.prefix += port + "-"
	}
	return jar
}

func (j *cookieJar) partName(name string, part int) string {
	if part == 0 {
		return j.prefix + name
	}
	return j.prefix + name + "-" + strconv.Itoa(part)
}

// setPart uses SameSite=Lax because a link from elsewhere, and the provider's redirect, must arrive with the cookie.
func (j *cookieJar) setPart(w http.ResponseWriter, name string, part int, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{
		Name: j.partName(name, part), Value: value, Path: j.path, MaxAge: maxAge,
		Secure: j.secure, HttpOnly: true, SameSite: http.SameSiteLaxMode,
	})
}

func (j *cookieJar) clear(req *request, name string) { j.clearFrom(req, name, 0) }

func (j *cookieJar) clearFrom(req *request, name string, first int) {
	for part := first; part < maxCookieParts; part++ {
		if _, err := req.r.Cookie(j.partName(name, part)); err == nil {
			j.setPart(req.w, name, part, "", -1)
		}
	}
}

// keepNewest clears all but the last few cookies whose names start with prefix. Browsers send the oldest first.
func (j *cookieJar) keepNewest(req *request, prefix string, keep int) {
	cookies := slices.DeleteFunc(req.r.Cookies(), func(c *http.Cookie) bool { return !strings.HasPrefix(c.Name, j.prefix+prefix) })
	for _, old := range cookies[:max(len(cookies)-keep, 0)] {
		j.setPart(req.w, strings.TrimPrefix(old.Name, j.prefix), 0, "", -1)
	}
}

func writeCookie[T any](j *cookieJar, req *request, name string, value T, lifetime time.Duration) error {
	var packed bytes.Buffer
	packer, err := flate.NewWriter(&packed, flate.DefaultCompression)
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(packer).Encode(value), packer.Close()); err != nil {
		return err
	}
	sealed := []byte(j.keys.SealUntil("cookie "+name, packed.Bytes(), time.Now().Add(lifetime)))
	parts := slices.Collect(slices.Chunk(sealed, cookiePartBytes))
	if len(parts) > maxCookieParts {
		return errCookieTooLarge
	}
	for i, part := range parts {
		j.setPart(req.w, name, i, string(part), int((lifetime+time.Second-1)/time.Second))
	}
	j.clearFrom(req, name, len(parts))
	return nil
}

type openedCookie[T any] struct {
	value   T
	sealed  string
	expires time.Time
}

// readCookie takes a cookie that is altered, expired or under another key for none.
func readCookie[T any](j *cookieJar, r *http.Request, name string) (opened openedCookie[T], ok bool) {
	var joined strings.Builder
	for part := range maxCookieParts {
		cookie, err := r.Cookie(j.partName(name, part))
		if err != nil {
			break
		}
		joined.WriteString(cookie.Value)
	}
	packed, expires, err := j.keys.OpenUnexpired("cookie "+name, joined.String())
	if err != nil {
		return opened, false
	}
	opened.sealed, opened.expires = joined.String(), expires
	err = json.NewDecoder(flate.NewReader(bytes.NewReader(packed))).Decode(&opened.value)
	return opened, err == nil
}
