package export

import (
	"encoding/json"
	"mime"
	"net/http"
	"slices"

	"github.com/org/mcp-skills-server/internal/clip"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/export/discovery"
	"github.com/org/mcp-skills-server/internal/httpx"
	"github.com/org/mcp-skills-server/telemetry"
)

const (
	maxReportBytes  = 256 << 10
	maxReportedText = 1024
)

// recordLoads audits, to the caller, what their local server has delivered.
func recordLoads(w http.ResponseWriter, r *httpx.Request) error {
	var loads []discovery.Load
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxReportBytes)).Decode(&loads)
	// A web page on another site cannot send this type.
	mediaType, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	incomplete := func(l discovery.Load) bool { return l.ID == "" && l.Signal == "" || l.At.IsZero() }
	if err != nil || mediaType != "application/json" || len(loads) > discovery.MaxLoads || slices.ContainsFunc(loads, incomplete) {
		return httpx.NewError(http.StatusBadRequest, errcode.New(errcode.InvalidMessage, "The body is not a report of loads").
			WithFix(`Send application/json: an array of up to 50 objects, each with "id" and "at".`))
	}
	for _, reported := range loads {
		if reported.Signal != "" {
			recordSignal(r, reported)
			continue
		}
		id := clip.Text(reported.ID, maxReportedText)
		load := telemetry.Load{ID: id, Name: id, Unlisted: true}
		if sk := r.View.ByID(id); sk != nil && sk.SkillDigest() == reported.SkillDigest {
			load = r.View.Load(sk)
		} else if sk != nil {
			load.Name, load.Unlisted = sk.Name, false
		}
		load.File, load.Digest = clip.Text(reported.File, maxReportedText), clip.Text(reported.Digest, maxReportedText)
		load.SkillDigest, load.Continued, load.Reported = clip.Text(reported.SkillDigest, maxReportedText), reported.Continued, reported.At
		if err := r.Record.Loaded(&load); err != nil {
			r.Record.DiscardLoads() // The laptop sends them all again.
			return unavailable(err)
		}
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

// recordSignal drops what it does not know or the caller may not send, since the laptop would only send it again.
func recordSignal(r *httpx.Request, reported discovery.Load) {
	signal := telemetry.Signal{Kind: reported.Signal, Text: reported.Text}
	sk := r.View.ByID(reported.ID)
	if sk != nil {
		signal.Skill = r.View.Load(sk)
	}
	switch {
	case signal.Kind == telemetry.SignalMiss:
		r.Record.Signal(signal)
	case signal.Kind == telemetry.SignalFeedback && slices.Contains(telemetry.FeedbackOutcomes(), reported.Outcome) && (sk != nil || reported.Outcome == "missing"):
		signal.Outcome = reported.Outcome
		r.Record.Signal(signal)
	}
}
