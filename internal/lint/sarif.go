package lint

import (
	"io"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/org/mcp-skills-server/internal/buildinfo"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/prettyjson"
	"github.com/org/mcp-skills-server/internal/skill"
)

// The part of SARIF 2.1.0 that code scanning services read.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Results []sarifResult `json:"results"`
	}
	sarifDriver struct {
		Name           string      `json:"name"`
		Version        string      `json:"version"`
		InformationURI string      `json:"informationUri"`
		Rules          []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID            string    `json:"id"`
		Short         sarifText `json:"shortDescription"`
		Full          sarifText `json:"fullDescription"`
		Help          sarifText `json:"help"`
		HelpURI       string    `json:"helpUri"`
		Configuration struct {
			Level string `json:"level"`
		} `json:"defaultConfiguration"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
	sarifResult struct {
		RuleID    string           `json:"ruleId"`
		Level     string           `json:"level"`
		Message   sarifText        `json:"message"`
		Locations [1]sarifLocation `json:"locations"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine int `json:"startLine"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
)

// WriteSARIF writes the report as SARIF 2.1.0.
func (r Report) WriteSARIF(w io.Writer) error {
	run := sarifRun{Results: []sarifResult{}}
	driver := &run.Tool.Driver
	driver.Name, driver.Version, driver.InformationURI = buildinfo.Name, buildinfo.Version, buildinfo.Homepage
	for _, rule := range &rules {
		described := sarifRule{
			ID: rule.ID, Short: sarifText{rule.Summary}, Full: sarifText{rule.Describe()}, Help: sarifText{rule.Fix},
			HelpURI: errcode.DocsBaseURL + "lint.md#rules",
		}
		described.Configuration.Level = sarifLevel(rule.Severity)
		driver.Rules = append(driver.Rules, described)
	}
	// SARIF reads [text](target) in a message as a link.
	unlinked := strings.NewReplacer("[", `\[`, "]", `\]`)
	for _, f := range r.Findings {
		result := sarifResult{RuleID: f.Rule, Level: sarifLevel(f.Severity), Message: sarifText{unlinked.Replace(f.Message + " Fix: " + f.Fix)}}
		place := &result.Locations[0].Physical
		// Code scanning shows only results that have a line.
		place.Artifact.URI, place.Region.StartLine = fileURI(f.Path), max(f.Line, 1)
		run.Results = append(run.Results, result)
	}
	return prettyjson.Write(sarifLog{Schema: "https://json.schemastore.org/sarif-2.1.0.json", Version: "2.1.0", Runs: []sarifRun{run}}, w)
}

func sarifLevel(severity skill.Severity) string {
	if severity == advice {
		return "note"
	}
	return string(severity)
}

func fileURI(path string) string {
	address := url.URL{Path: path}
	if filepath.IsAbs(path) {
		address.Scheme, address.Path = "file", "/"+strings.TrimPrefix(path, "/")
	}
	return address.String()
}
