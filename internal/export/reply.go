package export

import (
	"errors"
	"net/http"
	"strings"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/httpx"
	"github.com/org/mcp-skills-server/telemetry"
)

func setContentHeaders(w http.ResponseWriter, contentType, digest string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	setValidator(w, digest)
}

// setValidator also keeps a shared cache from giving one caller's view to another.
func setValidator(w http.ResponseWriter, digest string) {
	w.Header().Set("Cache-Control", "private, no-cache")
	w.Header().Set("ETag", `"`+digest+`"`)
}

func clientHas(r *http.Request, digest string) bool {
	return strings.Contains(r.Header.Get("If-None-Match"), `"`+digest+`"`)
}

// notModified answers 304 if the client has these bytes already.
func notModified(w http.ResponseWriter, r *http.Request, digest string) bool {
	if !clientHas(r, digest) {
		return false
	}
	setValidator(w, digest)
	w.WriteHeader(http.StatusNotModified)
	return true
}

// unavailable is the error for work that could not be done. Each cause is one that passes.
func unavailable(cause error) error {
	var err *errcode.Error
	switch {
	case errors.Is(cause, errBusy):
		err = errcode.New(errcode.Overloaded, "Too many downloads are in progress")
	case errors.Is(cause, telemetry.ErrAuditUnavailable):
		err = errcode.New(errcode.AuditUnavailable, "")
	case errors.Is(cause, catalog.ErrChanged):
		err = errcode.New(errcode.DownloadFailed, "The skill's files keep changing").WithFix("Try again once they have been saved.")
	default:
		err = errcode.New(errcode.DownloadFailed, "The skill's files could not be read").WithFix("Try again shortly.").Wrap(cause)
	}
	return httpx.NewError(http.StatusServiceUnavailable, err)
}
