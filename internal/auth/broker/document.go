package broker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"code.dny.dev/ssrf"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/net/http/httpproxy"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"
)

const (
	maxDocumentBytes = 8 << 10
	documentTimeout  = 5 * time.Second
	documentLifetime = 15 * time.Minute
	cachedDocuments  = 256
	// unreachableFor is how long documents are not advertised after a fetch has found no way out.
	unreachableFor = 15 * time.Minute
)

type (
	lookupFunc func(ctx context.Context, network, host string) ([]netip.Addr, error)
	dialFunc   func(ctx context.Context, network, address string) (net.Conn, error)
)

// documentFetcher reads Client ID Metadata Documents. Their addresses come from strangers, so it connects only to
// public addresses that it has resolved itself, through no proxy and no redirect.
type documentFetcher struct {
	http    *http.Client
	limiter *rate.Limiter
	cache   *lru.Cache[string, cachedDocument]
	fetches singleflight.Group
	// failedAt is when a fetch last found no connection, in Unix seconds.
	failedAt atomic.Int64
}

type cachedDocument struct {
	client  Client
	fetched time.Time
}

var errNotPublic = errors.New("its host is not on the public internet")

func newDocumentFetcher(lookup lookupFunc, dial dialFunc) *documentFetcher {
	filter := ssrf.New()
	dialPublic := func(ctx context.Context, _, address string) (conn net.Conn, err error) {
		host, _, _ := net.SplitHostPort(address)
		ips, err := lookup(ctx, "ip", host)
		for i, ip := range ips {
			if ips[i] = ip.Unmap(); filter.SafeAddr(ips[i]) != nil {
				return nil, errNotPublic
			}
		}
		for _, ip := range ips {
			if conn, err = dial(ctx, "tcp", netip.AddrPortFrom(ip, 443).String()); err == nil {
				return conn, nil
			}
		}
		return nil, cmp.Or(err, errNotPublic)
	}
	f := &documentFetcher{limiter: rate.NewLimiter(1, 10), http: &http.Client{
		Timeout:       documentTimeout,
		Transport:     &http.Transport{DialContext: dialPublic, DisableKeepAlives: true, MaxResponseHeaderBytes: 2 * maxDocumentBytes},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	f.cache, _ = lru.New[string, cachedDocument](cachedDocuments) // Fails only for a size below 1.
	return f
}

// usable is false where a fetch would fail, so that clients register instead.
func (f *documentFetcher) usable() bool {
	return httpproxy.FromEnvironment().HTTPSProxy == "" && time.Since(time.Unix(f.failedAt.Load(), 0)) > unreachableFor
}

func (f *documentFetcher) client(ctx context.Context, id string) (Client, *Error) {
	u, err := url.Parse(id)
	if err != nil || len(id) > 512 || u.User != nil || u.Host != u.Hostname() || strings.ContainsAny(id, "?#") || len(u.Path) < 2 || path.Clean(u.Path) != strings.TrimSuffix(u.Path, "/") {
		return Client{}, newError(invalidClient, "A client ID that is a URL needs a path, and no user name, port, query, fragment or dot segment")
	}
	known, found := f.cache.Get(id)
	if found && time.Since(known.fetched) < documentLifetime {
		return known.client, nil
	}
	// A flood of new addresses must not use up the fetches of clients that are known.
	if !found && !f.limiter.Allow() {
		return Client{}, newError(unavailable, "Too many client documents are being fetched. Try again shortly.")
	}
	fetched, err, _ := f.fetches.Do(id, func() (any, error) { return f.fetch(context.WithoutCancel(ctx), id) })
	if err != nil {
		f.cache.Remove(id)
		failure := newError(invalidClient, "The client's metadata document cannot be used: %s", err)
		failure.cause = failure.Cause().WithFix("Start the login again from your agent. If this repeats, tell the server's operator.")
		return Client{}, failure
	}
	client, _ := fetched.(Client)
	f.cache.Add(id, cachedDocument{client, time.Now()})
	return client, nil
}

func (f *documentFetcher) fetch(ctx context.Context, id string) (Client, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, id, nil)
	if err != nil {
		return Client{}, err
	}
	request.Header.Set("Accept", "application/json")
	response, err := f.http.Do(request)
	if err != nil {
		if !errors.Is(err, errNotPublic) {
			f.failedAt.Store(time.Now().Unix())
		}
		// One wording, so that a stranger cannot learn which internal names exist.
		return Client{}, errors.New("its host cannot be reached on the public internet")
	}
	defer response.Body.Close()
	var document struct {
		Client
		ID         string `json:"client_id"`
		Secret     string `json:"client_secret"`
		AuthMethod string `json:"token_endpoint_auth_method"`
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, maxDocumentBytes+1))
	switch {
	case response.StatusCode != http.StatusOK:
		return Client{}, fmt.Errorf("its host answered HTTP %d", response.StatusCode)
	case err != nil || len(body) > maxDocumentBytes || json.Unmarshal(body, &document) != nil:
		return Client{}, fmt.Errorf("it is not a JSON object of at most %d bytes", maxDocumentBytes)
	case document.ID != id:
		return Client{}, errors.New("its client_id is not its own address")
	case document.Name == "" || len(document.RedirectURIs) == 0:
		return Client{}, errors.New("it lacks client_name or redirect_uris")
	case document.Secret != "" || strings.HasPrefix(document.AuthMethod, "client_secret"):
		return Client{}, errors.New("it asks for a shared secret")
	}
	return document.checked()
}
