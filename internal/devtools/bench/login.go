package main

import (
	"bufio"
	"bytes"
	"context"
	"sync/atomic"

	"github.com/org/mcp-skills-server/internal/devtools/mcpclient"
)

func (c *companyBench) accessToken(e endpoint, caller int) (string, error) {
	browser := e.httpClient()
	defer browser.CloseIdleConnections()
	login, err := c.provider.LogIn(browser.Transport, e.url(), caller)
	if err != nil {
		return "", err
	}
	return login.AccessToken(), nil
}

// listen opens a stream of change notifications, which is read until ctx ends.
func (e endpoint) listen(ctx context.Context, token string, notified *atomic.Bool) error {
	client := mcpclient.Client{URL: e.url(), Token: token}
	call := mcpclient.Call{Method: "subscriptions/listen", Version: version2026, Params: `"notifications":{"toolsListChanged":true,"promptsListChanged":true,"resourcesListChanged":true}`}
	response, err := e.httpClient().Do(client.Post(ctx, e.path, call))
	if err != nil {
		return err
	}
	go func() {
		defer response.Body.Close()
		for events := bufio.NewScanner(response.Body); events.Scan(); { // It ends with ctx.
			if bytes.Contains(events.Bytes(), []byte("/list_changed")) {
				notified.Store(true)
			}
		}
	}()
	return require(response.Header.Get("Content-Type") == "text/event-stream", "a stream")
}
