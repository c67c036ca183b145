package pull

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/text/unicode/norm"

	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/export/discovery"
	"github.com/org/mcp-skills-server/internal/skill"
	"github.com/org/mcp-skills-server/internal/suggest"
	"github.com/org/mcp-skills-server/internal/textfile"
	"github.com/org/mcp-skills-server/internal/treefs"
)

const maxIndexBytes = 64 << 20

// remoteSkill is an entry of the index. Nothing in it but its id may be used unless entryErr is nil.
type remoteSkill struct {
	discovery.Entry
	address  *url.URL
	entryErr error
}

type index struct {
	remoteSkills   []remoteSkill
	blocked        discovery.Blocks
	complete       bool
	revision, etag string
}

// readIndex tells the server the revision that the laptop has. It returns nil if the index still has the etag.
func (c *client) readIndex(ctx context.Context, revision, etag string) (*index, error) {
	header := http.Header{}
	if revision != "" && httpguts.ValidHeaderFieldValue(revision) {
		header.Set(discovery.HeaderRevision, revision)
	}
	if etag != "" {
		header.Set("If-None-Match", etag)
	}
	var body bytes.Buffer
	response, err := c.get(ctx, c.index, header, &body, maxIndexBytes) //nolint:bodyclose // get does.
	if err != nil || response.StatusCode == http.StatusNotModified {
		return nil, err
	}
	parsed, err := parseIndex(body.Bytes(), response.Request.URL)
	parsed.etag = response.Header.Get("ETag")
	return &parsed, err
}

func parseIndex(data []byte, from *url.URL) (index, error) {
	var sent discovery.Index
	err := json.Unmarshal(textfile.Decode(data), &sent)
	switch where := origin(from) + from.EscapedPath(); {
	case err != nil:
		return index{}, failed("The answer is not an index of skills").With("URL", where).Wrap(err).
			WithFix("Check that the URL is the skills server's, and that no login page stands before it")
	case sent.Schema != discovery.Schema:
		return index{}, failed("The index is not in the format %s", discovery.Schema).With("URL", where).With("Format", cmp.Or(sent.Schema, "none given")).
			WithFix("Use a version of this program that matches the server")
	}
	remoteSkills, taken := make([]remoteSkill, len(sent.Skills)), map[string]bool{}
	for i, entry := range sent.Skills {
		entry.ID = cmp.Or(entry.ID, entry.Name)
		o := remoteSkill{Entry: entry}
		o.address, err = from.Parse(entry.URL)
		switch {
		case !skill.ValidName(entry.Name):
			o.entryErr = failed("The index gives it the name %.100q, which is not a skill name", entry.Name)
		case taken[entry.Name]:
			o.entryErr = failed("The index gives the name %s to two skills", entry.Name)
		case entry.Type != discovery.TypeArchive && entry.Type != discovery.TypeSkillMD:
			o.entryErr = failed("The index gives it the unknown type %.100q", entry.Type)
		case !treefs.IsDigest(entry.Digest):
			o.entryErr = failed("The index gives it no SHA-256 digest")
		case err != nil || entry.URL == "" || o.address.User != nil || o.address.Scheme != "https" && o.address.Scheme != from.Scheme:
			o.entryErr = failed("The index gives it no usable URL")
		}
		remoteSkills[i], taken[entry.Name] = o, true
	}
	return index{remoteSkills: remoteSkills, blocked: sent.Blocked, complete: sent.Complete, revision: sent.Revision}, nil
}

// choose returns the offers that the references stand for, or all if there are none. One that is known may stand for nothing.
func choose(remoteSkills []remoteSkill, references, known []string) ([]remoteSkill, error) {
	if len(references) == 0 {
		return remoteSkills, nil
	}
	var errs []error
	chosen := map[string]bool{}
	for _, reference := range references {
		ids, err := resolve(remoteSkills, strings.TrimSuffix(reference, "/"))
		if _, absent := errors.AsType[absentError](err); !absent || !slices.Contains(known, reference) {
			errs = append(errs, err)
		}
		for _, id := range ids {
			chosen[id] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(remoteSkills), func(o remoteSkill) bool { return !chosen[o.ID] }), errors.Join(errs...)
}

// absentError says that a reference stands for no skill.
type absentError struct{ error }

func (e absentError) Unwrap() error { return e.error }

// resolve tries a reference as an id, a name, a folder of skills, and a former id or name, in that order.
func resolve(remoteSkills []remoteSkill, reference string) ([]string, error) {
	var named, inFolder, renamed, all []string
	for _, o := range remoteSkills {
		switch {
		case norm.NFC.String(o.ID) == norm.NFC.String(reference):
			return []string{o.ID}, nil
		case o.Name == reference, o.SharedName == reference && reference != "":
			named = append(named, o.ID)
		case strings.HasPrefix(norm.NFC.String(o.ID), norm.NFC.String(reference)+"/"):
			inFolder = append(inFolder, o.ID)
		case slices.ContainsFunc(o.FormerIDs, func(id string) bool { return id == reference || path.Base(id) == reference }):
			renamed = append(renamed, o.ID)
		}
		all = append(all, o.ID, o.Name)
	}
	switch {
	case len(named) == 1:
		return named, nil
	case len(named) > 1:
		return nil, errcode.New(errcode.InvalidSetting, "%d skills are called %q: %s", len(named), reference, strings.Join(shortList(named), ", ")).
			WithFix("Give one of those ids")
	case len(inFolder) > 0:
		return inFolder, nil
	case len(renamed) > 0:
		return renamed, nil
	}
	err := errcode.New(errcode.InvalidSetting, "The server offers you no skill called %q", reference)
	if nearest, ok := suggest.Closest(reference, all); ok {
		return nil, absentError{err.WithFix("Did you mean " + nearest + "?")}
	}
	return nil, absentError{err.WithFix("Check the name on the server's catalog page, and that your token may see the skill")}
}
