package web

import (
	"net/http"
	"slices"

	"github.com/org/mcp-skills-server/internal/diff"
	"github.com/org/mcp-skills-server/internal/errcode"
)

const pathChannels = "/channels/"

type channelPage struct {
	Name    string
	Changes diff.Report
}

// showChannel compares a channel with the main sources, whichever channel the administrator is in.
func (s *Site) showChannel(req *request) error {
	main, name := s.opts.Catalog.Current(), req.r.PathValue("name")
	if !slices.Contains(main.Channels(), name) {
		return failure(http.StatusNotFound, "No such channel", errcode.New(errcode.InvalidMessage, "No channel named %.100q has any content", name).
			WithFix("The status page lists the channels, and says why one has failed."))
	}
	changes, err := diff.Compare(req.ctx, main, main.Channel(name))
	if err != nil {
		return failure(http.StatusServiceUnavailable, "The channel cannot be compared", errcode.New(errcode.DownloadFailed, "A skill's files could not be read").
			WithFix("Reload the page in a moment.").Wrap(err))
	}
	s.render(req, http.StatusOK, page{Template: "channel", Title: "Channel " + name, Section: "status", Content: channelPage{name, changes}})
	return nil
}
