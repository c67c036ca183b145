package web

import (
	"errors"
	"mime"
	"path"
	"strconv"

	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/errcode"
)

// smallFile is the most that is sent without waiting behind large files.
const smallFile = 256 << 10

// sendDownload sends the file in the query, or else the skill's archive.
func (s *Site) sendDownload(req *request) error {
	sk, file, err := s.requestedFile(req)
	if err != nil {
		return err
	}
	if req.r.URL.Query().Get("file") == "" {
		return s.opts.Archives.SendInFolder(req.w, req.r, req.view, sk)
	}
	// The bytes are checked against their digest before any is sent, so they are held until the last has gone.
	if file.Size > smallFile {
		if err := s.fileBytes.Acquire(req.ctx, file.Size); err != nil {
			return err
		}
		defer s.fileBytes.Release(file.Size)
	}
	data, err := s.readFile(req, sk, file)
	if err != nil {
		return err
	}
	header := req.w.Header()
	// Under its own type, a skill's script or style sheet would count as the site's in the content security policy.
	header.Set("Content-Type", "application/octet-stream")
	if isPicture(file) {
		header.Set("Content-Type", file.MIME)
	}
	header.Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(file.Path)}))
	header.Set("Content-Security-Policy", "default-src 'none'; sandbox")
	header.Set("Content-Length", strconv.Itoa(len(data)))
	req.send(data)
	return nil
}

// readFile returns a file's content once its audit event is assured.
func (s *Site) readFile(req *request, sk *catalog.Skill, file catalog.File) ([]byte, error) {
	data, err := req.view.ReadFile(sk, file.Path)
	if errors.Is(err, catalog.ErrChanged) {
		return nil, errcode.New(errcode.SkillFileGone, "The file has just changed or gone").WithFix("Reload the page.").Wrap(s.opts.Catalog.Rescan(req.ctx))
	} else if err != nil {
		return nil, err
	}
	if err := req.record.Loaded(new(req.view.FileLoad(sk, file.Path, file.Digest))); err != nil {
		return nil, errcode.New(errcode.AuditUnavailable, "").Wrap(err)
	}
	return data, nil
}
