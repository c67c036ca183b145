package web

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"fmt"
	"net/http"
)

//go:embed assets
var assetFiles embed.FS

type asset struct {
	content            []byte
	mediaType, version string
}

type assets map[string]asset

func loadAssets() (assets, error) {
	loaded := assets{}
	// The types are not looked up, since some systems' tables get scripts wrong.
	for name, mediaType := range map[string]string{
		"site.css": "text/css; charset=utf-8", "site.js": "text/javascript; charset=utf-8", "icon.svg": "image/svg+xml",
	} {
		content, err := assetFiles.ReadFile("assets/" + name)
		if err != nil {
			return nil, fmt.Errorf("reading the page's assets: %w", err)
		}
		sum := sha256.Sum256(content)
		loaded[name] = asset{content: content, mediaType: mediaType, version: hex.EncodeToString(sum[:6])}
	}
	return loaded, nil
}

func (s *Site) sendAsset(req *request) error {
	found, ok := s.assets[req.r.PathValue("name")]
	if !ok {
		req.record.FailHTTP(http.StatusNotFound, nil)
		http.NotFound(req.w, req.r)
		return nil
	}
	// During a rollout, another version's page may ask, and must not keep the answer.
	if req.r.URL.Query().Get("v") == found.version {
		req.w.Header().Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	req.w.Header().Set("Content-Type", found.mediaType)
	// Chromium keeps even a no-store page for Back. It enters that cache only once the next page has loaded, so the
	// logout's own response is too early to clear it, and the next page asks for this.
	if req.r.URL.Query().Has("logged-out") {
		req.w.Header().Set("Clear-Site-Data", `"cache"`)
		req.w.Header().Set("Cache-Control", "no-store")
	}
	req.send(found.content)
	return nil
}
