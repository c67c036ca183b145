package app

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/org/mcp-skills-server/internal/client/login"
	"github.com/org/mcp-skills-server/internal/config"
	"github.com/org/mcp-skills-server/internal/export/discovery"
	"github.com/org/mcp-skills-server/internal/source"
	"github.com/org/mcp-skills-server/internal/source/remote"
	"github.com/org/mcp-skills-server/internal/source/unpack"
	"github.com/org/mcp-skills-server/internal/source/upstream"
	"github.com/org/mcp-skills-server/telemetry"
)

func parseServer(spec source.Spec, cfg *config.Config) (remote.Address, error) {
	cacheDir, _ := sourceCacheDir(cfg.Remote) // remoteOptions reports it.
	return upstream.Parse(spec.Location, upstream.Options{
		Token: storedToken, CacheDir: cacheDir, Limits: unpack.Limits{Bytes: int64(cfg.Remote.MaxSize), Entries: cfg.Remote.MaxFiles},
	})
}

func storedToken(ctx context.Context, server, rejected string) (string, error) {
	token, err := login.TokenAfter(ctx, os.Getenv, server, rejected)
	if login.IsRefused(err) {
		return "", errors.Join(remote.ErrLoginRefused, err)
	}
	return token, err
}

// reportLoadsUpstream tells each server that is a source of the loads of its skills.
func (s *server) reportLoadsUpstream() {
	var servers []*upstream.Source
	for _, src := range s.catalog.Sources() {
		if server, ok := src.(*upstream.Source); ok {
			servers = append(servers, server)
			s.loops = append(s.loops, server.Report)
		}
	}
	if len(servers) == 0 {
		return
	}
	s.tel.OnSignal(func(signal telemetry.Signal) {
		for _, server := range servers {
			server.Loaded(signal.Skill.Revision, discovery.Load{At: time.Now(), ID: signal.Skill.ID, Signal: signal.Kind, Outcome: signal.Outcome, Text: signal.Text})
		}
	})
	s.tel.OnLoad(func(load telemetry.Load) {
		for _, server := range servers {
			server.Loaded(load.Revision, discovery.Load{
				At: time.Now(), ID: load.ID, File: load.File, Digest: load.Digest, SkillDigest: load.SkillDigest, Continued: load.Continued,
			})
		}
	})
}
