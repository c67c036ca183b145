package git

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/org/mcp-skills-server/internal/source/remote"
)

const service = "git-upload-pack"

// httpConnection speaks git's "smart" HTTP protocol.
type httpConnection struct {
	client      *http.Client
	credentials remote.Credentials
	// loginHost is the only host that is shown the credentials.
	loginHost string
	// repository is where the first request ended up.
	repository *url.URL
	response   *http.Response
}

func openHTTP(ctx context.Context, repository *url.URL, credentials remote.Credentials) (connection, error) {
	client, err := credentials.HTTPClient()
	if err != nil {
		return nil, err
	}
	c := &httpConnection{client: client, credentials: credentials, loginHost: repository.Host}
	refs := repository.JoinPath("info", "refs")
	refs.RawQuery = "service=" + service
	if err := c.send(ctx, http.MethodGet, refs, nil, "advertisement"); err != nil {
		c.close()
		return nil, err
	}
	// A renamed repository redirects the first request, and the others must follow it.
	c.repository = c.response.Request.URL.JoinPath("..", "..")
	c.repository.RawQuery = ""
	return c, nil
}

func (c *httpConnection) advertisement() io.Reader { return c.response.Body }

func (c *httpConnection) uploadPack(ctx context.Context, request []byte) (io.Reader, error) {
	_ = c.response.Body.Close()
	if err := c.send(ctx, http.MethodPost, c.repository.JoinPath(service), request, "result"); err != nil {
		return nil, err
	}
	return c.response.Body, nil
}

func (c *httpConnection) send(ctx context.Context, method string, target *url.URL, body []byte, expected string) error {
	request, err := http.NewRequestWithContext(ctx, method, target.String(), bytes.NewReader(body))
	if err != nil {
		return err
	}
	// Some hosts answer with the git protocol only to an agent that starts with "git/".
	request.Header.Set("User-Agent", "git/2.0 ("+remote.UserAgent+")")
	expected = "application/x-" + service + "-" + expected
	if body != nil {
		request.Header.Set("Content-Type", "application/x-"+service+"-request")
		request.Header.Set("Accept", expected)
	}
	if c.credentials.Token != "" && target.Host == c.loginHost {
		request.SetBasicAuth(c.credentials.Login())
	}
	response, err := c.client.Do(request) //nolint:bodyclose // uploadPack and close do.
	if err != nil {
		return err
	}
	c.response = response
	switch status := response.StatusCode; {
	case status == http.StatusUnauthorized, status == http.StatusForbidden:
		return fmt.Errorf("%w (HTTP %d)", remote.ErrLoginRefused, status)
	case status == http.StatusNotFound:
		return remote.Fail("the repository was not found (HTTP 404)", "Use the clone URL, with any branch and folder after it, as in #main:skills. "+
			"A private repository also looks like this to a token that may not read it.")
	case status != http.StatusOK:
		return fmt.Errorf("the remote answered HTTP %d", status)
	case !strings.HasPrefix(response.Header.Get("Content-Type"), expected):
		return remote.Fail("the address does not answer as a git repository", "Use the repository's clone URL, and check that no login page stands before it.")
	}
	return nil
}

func (c *httpConnection) lfsEndpoint(context.Context) (lfsAction, error) {
	address := strings.TrimSuffix(c.repository.String(), "/")
	// Azure DevOps takes ".git" for a part of the repository's name.
	if !strings.HasSuffix(address, ".git") && !strings.Contains(address, "/_git/") {
		address += ".git"
	}
	return lfsAction{Href: address + "/info/lfs"}, nil
}

func (c *httpConnection) stderrText() string { return "" }

func (c *httpConnection) close() {
	if c.response != nil {
		_ = c.response.Body.Close()
	}
	c.client.CloseIdleConnections()
}
