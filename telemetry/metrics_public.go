package telemetry

import (
	"maps"
	"net/http"
	"slices"
	"strconv"

	dto "github.com/prometheus/client_model/go"
)

// PublicMetricsHandler is MetricsHandler for a scraper that may not learn every name. Totals and alerts still hold: a
// skill that is not public counts as "_other", and sources are numbered. publicSkills is asked once for each scrape.
func (t *Telemetry) PublicMetricsHandler(publicSkills func() (allows func(id string) bool)) http.Handler {
	return metricsHandler(func() ([]*dto.MetricFamily, error) {
		families, err := t.gather()
		allows := publicSkills()
		for _, family := range families {
			foldHiddenSkills(family, allows)
		}
		numberSources(families)
		return families, err
	})
}

// foldHiddenSkills drops their series. Where the family counts "_other", it adds them to that.
func foldHiddenSkills(family *dto.MetricFamily, allows func(id string) bool) {
	var folded *dto.Counter
	var hidden float64
	family.Metric = slices.DeleteFunc(family.Metric, func(series *dto.Metric) bool {
		switch skill := labelOf(series, "skill"); {
		case skill == nil:
		case skill.GetValue() == foldedSkills:
			folded = series.Counter
		case !allows(skill.GetValue()):
			hidden += series.GetCounter().GetValue()
			return true
		}
		return false
	})
	if folded != nil {
		folded.Value = new(folded.GetValue() + hidden)
	}
}

// numberSources goes by the order of their names, which is the same on every replica.
func numberSources(families []*dto.MetricFamily) {
	bySource := map[string][]*dto.Metric{}
	for _, family := range families {
		for _, series := range family.Metric {
			if source := labelOf(series, "source"); source != nil {
				bySource[source.GetValue()] = append(bySource[source.GetValue()], series)
			}
		}
	}
	for i, name := range slices.Sorted(maps.Keys(bySource)) {
		for _, series := range bySource[name] {
			// The label pairs belong to the live metric, so they are replaced and not changed.
			at := slices.Index(series.Label, labelOf(series, "source"))
			series.Label = slices.Clone(series.Label)
			series.Label[at] = &dto.LabelPair{Name: new("source"), Value: new("source-" + strconv.Itoa(i+1))}
		}
	}
}

func labelOf(series *dto.Metric, name string) *dto.LabelPair {
	for _, label := range series.Label {
		if label.GetName() == name {
			return label
		}
	}
	return nil
}
