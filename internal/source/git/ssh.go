package git

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"time"

	"github.com/go-git/go-git/v5/plumbing/format/pktline"
	"golang.org/x/crypto/ssh"
	"golang.org/x/net/proxy"

	"github.com/org/mcp-skills-server/internal/source/remote"
)

const maxStderrBytes = 2048

type sshConnection struct {
	disconnect func()
	client     *ssh.Client
	path       string
	stdin      io.WriteCloser
	stdout     io.Reader
	stderr     chan string
	requested  bool
}

// socksDialer goes through the SOCKS5 proxy in ALL_PROXY, if there is one.
type socksDialer struct{}

func (socksDialer) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	return proxy.Dial(ctx, network, address)
}

func openSSH(ctx context.Context, repository *url.URL, credentials remote.Credentials, scratchDir string) (connection, error) {
	address := net.JoinHostPort(repository.Hostname(), cmp.Or(repository.Port(), "22"))
	config := &ssh.ClientConfig{User: cmp.Or(repository.User.Username(), credentials.Username, "git")}
	if err := trustKnownHosts(config, address, credentials.KnownHosts, scratchDir); err != nil {
		return nil, err
	}
	signers, closeAgent, err := identities(ctx, credentials)
	if err != nil {
		return nil, err
	}
	defer closeAgent()
	config.Auth = []ssh.AuthMethod{ssh.PublicKeys(signers...)}

	conn, err := remote.Dial(ctx, socksDialer{}, address)
	if err != nil {
		return nil, err
	}
	// Nothing in package ssh takes a context, but closing the connection ends it all.
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	c := &sshConnection{disconnect: func() { stop(); _ = conn.Close() }}
	if err := c.start(conn, address, config, repository.Path); err != nil {
		c.disconnect()
		return nil, err
	}
	return c, nil
}

func (c *sshConnection) start(conn net.Conn, address string, config *ssh.ClientConfig, path string) error {
	secured, channels, requests, err := ssh.NewClientConn(conn, address, config)
	if err != nil {
		// Package ssh has no error value for this.
		if strings.Contains(err.Error(), "unable to authenticate") {
			return fmt.Errorf("%w of the SSH user %q", remote.ErrLoginRefused, config.User)
		}
		return err
	}
	c.client, c.path = ssh.NewClient(secured, channels, requests), path
	session, err := c.client.NewSession()
	if err != nil {
		return err
	}
	if c.stdin, err = session.StdinPipe(); err != nil {
		return err
	}
	stdout, err := session.StdoutPipe()
	if err != nil {
		return err
	}
	stderr, err := session.StderrPipe()
	if err != nil {
		return err
	}
	c.stdout, c.stderr = bufio.NewReader(stdout), make(chan string, 1)
	go func() {
		text, _ := io.ReadAll(io.LimitReader(stderr, maxStderrBytes))
		c.stderr <- strings.TrimSpace(string(text))
		_, _ = io.Copy(io.Discard, stderr)
	}()
	return session.Start(service + " " + shellQuote(path))
}

// shellQuote quotes as git does, which is the only form that git-shell accepts.
func shellQuote(text string) string {
	return "'" + strings.NewReplacer("'", `'\''`, "!", `'\!'`).Replace(text) + "'"
}

func (c *sshConnection) advertisement() io.Reader { return c.stdout }

func (c *sshConnection) uploadPack(_ context.Context, request []byte) (io.Reader, error) {
	c.requested = true
	_, err := c.stdin.Write(request)
	return c.stdout, err
}

func (c *sshConnection) lfsEndpoint(ctx context.Context) (endpoint lfsAction, err error) {
	defer context.AfterFunc(ctx, c.disconnect)()
	session, err := c.client.NewSession()
	if err != nil {
		return endpoint, err
	}
	defer func() { _ = session.Close() }()
	output, err := session.StdoutPipe()
	if err != nil {
		return endpoint, err
	}
	if session.Start("git-lfs-authenticate "+shellQuote(c.path)+" download") != nil || json.NewDecoder(io.LimitReader(output, maxLFSReplyBytes)).Decode(&endpoint) != nil {
		return endpoint, errors.New("the remote does not answer git-lfs-authenticate")
	}
	return endpoint, nil
}

func (c *sshConnection) stderrText() string {
	select {
	case text := <-c.stderr:
		return text
	case <-time.After(time.Second):
		return ""
	}
}

func (c *sshConnection) close() {
	if !c.requested {
		// Asking for nothing keeps a poll out of the remote's error log.
		_, _ = c.stdin.Write(pktline.FlushPkt)
	}
	_ = c.stdin.Close()
	c.disconnect()
}
