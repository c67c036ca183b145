package app

import (
	"context"
	"errors"
	"os"
	"slices"
	"strconv"

	"github.com/org/mcp-skills-server/examples"
	"github.com/org/mcp-skills-server/internal/catalog"
	"github.com/org/mcp-skills-server/internal/config"
	"github.com/org/mcp-skills-server/internal/errcode"
	"github.com/org/mcp-skills-server/internal/lint"
	"github.com/org/mcp-skills-server/internal/loader"
	"github.com/org/mcp-skills-server/internal/reload"
	"github.com/org/mcp-skills-server/internal/source"
	"github.com/org/mcp-skills-server/telemetry"
)

// LoadCatalog builds the configured catalog and does its first scan, without
// using the network. progress may be nil.
func LoadCatalog(ctx context.Context, cfg *config.Config, tel *telemetry.Telemetry, progress func(loader.Progress)) (*reload.Reloader, error) {
	specs, err := cfg.SourceSpecs()
	if err != nil {
		return nil, err
	}
	return loadSources(ctx, specs, cfg, tel, progress)
}

// LoadSnapshot loads the configured sources once, for a command. It fetches the
// remote ones, and fails if one of them yields nothing, not even a cached copy.
func LoadSnapshot(ctx context.Context, cfg *config.Config) (*catalog.Snapshot, error) {
	skills, err := LoadCatalog(ctx, cfg, telemetry.Nop(), nil)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(skills.Status().Sources, func(s reload.SourceStatus) bool { return s.Kind.Remote() }) {
		change, err := skills.Refresh(ctx, nil)
		if err != nil {
			return nil, err
		}
		for _, failed := range change.Failed {
			if failed.Revision == "" {
				return nil, failed.Err
			}
		}
	}
	return skills.Current(), nil
}

func loadSources(ctx context.Context, specs []source.Spec, cfg *config.Config, tel *telemetry.Telemetry, progress func(loader.Progress)) (*reload.Reloader, error) {
	waivers, err := cfg.Waivers()
	exclude, excludeErr := cfg.Exclusions()
	errs := []error{err, excludeErr}
	sources := make([]source.Source, len(specs))
	for i, spec := range specs {
		sources[i], err = newSource(spec, cfg, tel)
		errs = append(errs, err)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	var parsed *loader.ParseCache
	if len(cfg.Catalog.Channels) > 0 {
		parsed = new(loader.ParseCache)
	}
	skills := reload.New(reload.Options{
		Sources: sources,
		Rules: loader.Rules{
			Parsed: parsed, Checker: new(lint.Checker), Strict: cfg.Catalog.Strict, Waived: waivers.Waives, Exclude: exclude,
			ServerFiles: cfg.ServerFiles(os.Environ()),
		},
		Telemetry:    tel,
		Reload:       reload.ReloadMode(cfg.Catalog.Reload),
		PollInterval: cfg.Catalog.PollInterval,
		FetchTimeout: cfg.Catalog.FetchTimeout,
		Progress:     progress,
	})
	if err := skills.Load(ctx); err != nil {
		return nil, err
	}
	return skills, nil
}

func newSource(spec source.Spec, cfg *config.Config, tel *telemetry.Telemetry) (source.Source, error) {
	switch {
	case spec.Kind.Remote():
		return newRemoteSource(spec, cfg, tel)
	case spec.Kind == source.KindEmbedded:
		return source.Embedded(spec.Location, examples.FS(), spec.Prefix), nil
	}
	return source.InChannel(source.Folder(spec.Location, spec.Prefix), spec.Channel), checkFolderChannel(spec, cfg)
}

// CheckSources is the local sources' part of --validate-config. Mistaken values
// of --source and --waive are left to the configuration's own report.
func CheckSources(ctx context.Context, cfg *config.Config) []config.Check {
	specs, _ := cfg.SourceSpecs()
	specs = slices.DeleteFunc(specs, func(spec source.Spec) bool { return spec.Kind.Remote() })
	var checks []config.Check
	var readable []source.Spec
	for _, spec := range specs {
		_, err := loadSources(ctx, []source.Spec{spec}, cfg, telemetry.Nop(), nil)
		problem, coded := errors.AsType[*errcode.Error](err)
		if err == nil {
			readable = append(readable, spec)
		} else if coded && problem.Code != errcode.InvalidSetting {
			checks = append(checks, config.Failed(problem))
		}
	}
	// Clashes show only when the sources are loaded together.
	skills, err := loadSources(ctx, readable, cfg, telemetry.Nop(), nil)
	if err != nil {
		return checks
	}
	for _, status := range skills.Status().Sources {
		checks = append(checks, sourceChecks(status, skills.Current().Channel(status.Channel).Skipped())...)
	}
	return checks
}

func sourceChecks(status reload.SourceStatus, allSkipped []catalog.Skipped) []config.Check {
	const maxListed = 5
	check := config.Passed("Skills directory configured and accessible").With("Path", status.Name)
	if status.Kind == source.KindEmbedded {
		check = config.Passed("Example skills built in")
	}
	if status.Channel != "" {
		check = check.With("Channel", status.Channel)
	}
	if status.Prefix != "" {
		check = check.With("Prefix", status.Prefix)
	}
	checks := []config.Check{check.With("Skills found", strconv.Itoa(status.Skills))}

	skipped := slices.DeleteFunc(slices.Clone(allSkipped), func(s catalog.Skipped) bool { return s.Source != status.Info })
	if len(skipped) > 0 {
		checks[0] = checks[0].With("Skills skipped", strconv.Itoa(len(skipped)))
	} else if status.Skills == 0 {
		checks = append(checks, config.Warned(errcode.New(errcode.NoSkills, "").With("Path", status.Name)))
	}
	for _, s := range skipped[:min(len(skipped), maxListed)] {
		checks = append(checks, config.Warned(s.Problem()))
	}
	return checks
}
