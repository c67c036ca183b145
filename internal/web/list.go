package web

import (
	"cmp"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/org/mcp-skills-server/internal/buildinfo"
	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/clip"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/format"
	"github.com/org/mcp-skills-server/internal/search"
)

const (
	skillsPerPage = 30
	tagsPerCard   = 3
	maxChosenTags = 32
)

// listQuery is the list's address.
type listQuery struct {
	Text, Folder string
	// A skill must have all the Tags.
	Tags []string
	// All names the row of filters to show in full.
	All  string
	Page int
}

// Narrowed reports whether the query may leave skills out.
func (q listQuery) Narrowed() bool { return q.Text != "" || q.Folder != "" || len(q.Tags) > 0 }

func (q listQuery) prefix() string { return strings.TrimPrefix(q.Folder+"/", "/") }

func (q listQuery) excludes(sk *catalog.Skill) bool {
	return !strings.HasPrefix(sk.ID, q.prefix()) || slices.ContainsFunc(q.Tags, func(tag string) bool { return !hasTag(tagsOf(sk), tag) })
}

type listPage struct {
	listQuery
	// Visible counts the caller's skills, and Found those that match.
	Visible, Found int
	// Capped says that more may match than a search returns.
	Capped  bool
	Ready   bool
	Note    string
	Cards   []card
	Filters []facetRow
	// Only the front page has these.
	Highlights []highlight
	Connect    *snippet
	Pager      pager
}

type card struct {
	*catalog.Skill
	Folder string
	Labels []facet
	Files  int
}

type pager struct {
	Previous, Next string
	Pages          []pageLink
}

// pageLink with no Number stands for the pages left out.
type pageLink struct {
	Number  int
	URL     string
	Current bool
}

func (s *Site) listURL(q listQuery) string {
	values := url.Values{"q": {q.Text}, "tag": q.Tags, "folder": {q.Folder}, "all": {q.All}}
	maps.DeleteFunc(values, func(_ string, value []string) bool { return len(value) == 0 || value[0] == "" })
	if q.Page > 1 {
		values.Set("page", strconv.Itoa(q.Page))
	}
	return s.links.To((&url.URL{Path: "/", RawQuery: values.Encode()}).String())
}

func readListQuery(values url.Values) (listQuery, error) {
	q := listQuery{Text: strings.TrimSpace(values.Get("q")), Folder: strings.Trim(values.Get("folder"), "/"), All: values.Get("all")}
	q.Page, _ = strconv.Atoi(values.Get("page")) // Anything else means the first.
	if len(values["tag"]) > maxChosenTags {
		return q, errcode.New(errcode.InvalidParams, "More than %d tags are chosen", maxChosenTags).WithFix("Go back, and remove one.")
	}
	for _, tag := range values["tag"] {
		if tag = strings.ToLower(strings.TrimSpace(tag)); tag != "" && !hasTag(q.Tags, tag) {
			q.Tags = append(q.Tags, tag)
		}
	}
	return q, nil
}

func (s *Site) showList(req *request) error {
	q, err := readListQuery(req.r.URL.Query())
	if err != nil {
		return err
	}
	content := listPage{listQuery: q, Visible: len(req.view.Skills()), Ready: s.opts.Catalog.Ready()}
	found, err := s.findSkills(req, &content)
	if err != nil {
		return err
	}
	pages := max(1, (len(found)+skillsPerPage-1)/skillsPerPage)
	q.Page = min(max(q.Page, 1), pages)
	content.Found, content.Filters = len(found), s.facets(req.view, q, found, content.Capped)
	q.All = ""
	content.Pager = s.pager(q, pages)
	if !q.Narrowed() && q.Page == 1 && len(found) > 0 {
		content.Highlights = s.highlights(req)
		content.Connect = &snippet{Label: "Connect your agents", Text: buildinfo.Name + " connect " + format.ShellWord(s.opts.PublicURL)}
	}
	for _, sk := range found[(q.Page-1)*skillsPerPage : min(len(found), q.Page*skillsPerPage)] {
		tags := tagsOf(sk)
		content.Cards = append(content.Cards, card{Skill: sk, Folder: placeOf(sk), Labels: s.tagLinks(tags[:min(len(tags), tagsPerCard)]), Files: len(req.view.Files(sk))})
	}
	s.render(req, http.StatusOK, page{Template: "list", Title: cmp.Or(clip.Characters(q.Text, 60), "Browse"), Section: "skills", Content: content})
	return nil
}

// findSkills returns what the list's query finds, and sets its Note and Capped.
func (s *Site) findSkills(req *request, list *listPage) (found []*catalog.Skill, err error) {
	q := list.listQuery
	if !q.Narrowed() {
		return req.view.Skills(), nil
	}
	if q.Text == "" {
		return slices.DeleteFunc(slices.Clone(req.view.Skills()), q.excludes), nil
	}
	filter := search.Filter{IDPrefix: q.prefix()}
	if len(q.Tags) > 0 {
		filter.Tag = q.Tags[0] // A search takes only one.
	}
	result, err := s.opts.Search.Search(req.ctx, req.view, search.Query{Text: q.Text, Filter: filter, ForPerson: true, Uncounted: q.Page > 1})
	for _, hit := range result.Hits {
		if !q.excludes(hit.Skill) {
			found = append(found, hit.Skill)
		}
	}
	// With no hits, the note is advice about a tool's arguments.
	if len(found) > 0 || result.Partial {
		list.Note = result.Note
	}
	list.Capped = len(result.Hits) == search.MaxHits
	return found, err
}

// placeOf is what tells a skill from another of its name: its id, less the name.
func placeOf(sk *catalog.Skill) string {
	if sk.ID == sk.Name {
		return ""
	}
	return strings.TrimSuffix(sk.ID, "/"+sk.Name)
}

func (s *Site) pager(q listQuery, pages int) (p pager) {
	if pages == 1 {
		return p
	}
	current := q.Page
	urlOf := func(number int) string {
		q.Page = number
		return s.listURL(q)
	}
	if current > 1 {
		p.Previous = urlOf(current - 1)
	}
	if current < pages {
		p.Next = urlOf(current + 1)
	}
	for number := 1; number <= pages; number++ {
		switch distance := max(number-current, current-number); {
		case number == 1 || number == pages || distance <= 2:
			p.Pages = append(p.Pages, pageLink{Number: number, URL: urlOf(number), Current: number == current})
		case distance == 3:
			p.Pages = append(p.Pages, pageLink{})
		}
	}
	return p
}
