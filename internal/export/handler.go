package export

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/export/discovery"
	"github.com/org/mcp-skills-server/internal/httpx"
	"github.com/org/mcp-skills-server/telemetry"
)

// Route serves everything under discovery.Path, to the callers and with the views that MCP has.
func (a *Archives) Route() httpx.Route {
	return httpx.Route{Pattern: discovery.Path, Audience: httpx.Callers, Fresh: true, Handler: a.serve, WriteError: a.writeError, Operation: func(r *http.Request) string {
		if r.URL.Path == discovery.LoadsPath {
			return telemetry.MethodReport
		}
		if strings.HasSuffix(r.URL.Path, discovery.ArchiveSuffix) {
			return telemetry.MethodDownload
		}
		return telemetry.MethodIndex
	}}
}

func (a *Archives) serve(w http.ResponseWriter, r *httpx.Request) error {
	rest := strings.TrimPrefix(r.URL.Path, discovery.Path)
	id, isArchive := strings.CutSuffix(rest, discovery.ArchiveSuffix)
	scope, isScoped := strings.CutSuffix(rest, discovery.IndexPath)
	switch {
	case r.Method == http.MethodPost && r.URL.Path == discovery.LoadsPath:
		return recordLoads(w, r)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		w.Header().Set("Allow", "GET, HEAD")
		return httpx.NewError(http.StatusMethodNotAllowed, errcode.New(errcode.InvalidMessage, "Downloads are read-only").WithFix("Send GET or HEAD."))
	case !a.catalog.Ready():
		// An empty index would tell an installer that its skills have been withdrawn.
		return httpx.NewError(http.StatusServiceUnavailable, errcode.New(errcode.SourceUnavailable, "No source has delivered its skills yet"))
	case isArchive:
		if sk := r.View.ByID(id); sk != nil {
			if at, ok := a.catalog.ConfirmedAt(sk); ok {
				w.Header().Set(discovery.HeaderConfirmed, at.UTC().Format(time.RFC3339Nano))
			}
			return a.Send(w, r.Request, r.View, sk)
		}
		return noSuchSkill(r, id)
	case r.URL.Path == discovery.IndexPath:
		return a.serveIndex(w, r, "")
	case isScoped && len(inScope(r.View, scope)) > 0:
		return a.serveIndex(w, r, scope)
	case isScoped:
		return noSuchSkill(r, scope)
	}
	return httpx.NewError(http.StatusNotFound, errcode.New(errcode.FileNotInSkill, "There is no such download").
		WithFix("Read "+discovery.IndexPath+", which gives the address of each archive."))
}

func (a *Archives) serveIndex(w http.ResponseWriter, r *httpx.Request, scope string) (err error) {
	index := a.unchangedIndex(r.Request, r.View, scope)
	if index == nil {
		if index, err = a.currentIndex(r.Context(), r.View, scope); err != nil {
			return unavailable(err)
		}
	}
	had := r.Header.Get(discovery.HeaderRevision)
	r.Record.SetRevisions(had, r.View.Revision())
	if notModified(w, r.Request, index.digest) {
		if had == "" {
			r.Record.SetRoutine()
		}
		return nil
	}
	setContentHeaders(w, "application/json", index.digest)
	w.Header().Set("Content-Length", strconv.Itoa(len(index.body)))
	if _, err := httpx.Paced(w).Write(index.body); err != nil {
		r.Record.Cancelled()
	}
	return nil
}

// writeError names the caller's blocks too, which must reach a laptop even while no index can be given.
func (a *Archives) writeError(w http.ResponseWriter, r *httpx.Request, err *httpx.Error) {
	reply := struct {
		errcode.Data
		Blocked discovery.Blocks `json:"blocked,omitempty"`
	}{Data: err.Err.Data()}
	if r.Caller != nil && strings.HasSuffix(r.URL.Path, discovery.IndexPath) {
		view, _ := a.ViewOf(r.Caller) // A request that waited in vain for a source has none yet.
		reply.Blocked = blocksOf(view)
	}
	w.Header().Set("Cache-Control", "no-store")
	httpx.WriteJSON(w, err.Status, reply)
}

// noSuchSkill answers alike for a hidden skill and an absent one. Only the audit log tells them apart.
func noSuchSkill(r *httpx.Request, id string) error {
	if sk, err := r.View.Blocked(id); err != nil {
		r.Record.Denied(sk.ID, "blocked")
		return err
	}
	if r.View.Restricted() && len(inScope(r.View.Snapshot().View(catalog.Everything), id)) > 0 {
		r.Record.Denied(id, "hidden by policy")
	}
	return httpx.NewError(http.StatusNotFound, errcode.New(errcode.ToolNotFound, "No skill has the id %.200q", id).
		WithFix("Read "+discovery.IndexPath+", which gives the address of each archive."))
}
