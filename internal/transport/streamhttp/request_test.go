package streamhttp

import "testing"

func TestParseAccept(t *testing.T) {
	for want, headers := range map[accepted][][]string{
		{json: true, events: true}: {nil, {"*/*"}, {"application/json, text/event-stream"}, {"text/*", "application/*;q=0.9"}},
		{json: true}:               {{"Application/JSON; charset=utf-8"}, {"text/html,application/*"}},
		{events: true}:             {{"text/event-stream"}, {" text/* "}},
		{}:                         {{""}, {"text/html"}, {"application/json-seq"}},
	} {
		for _, header := range headers {
			if got := parseAccept(header); got != want {
				t.Errorf("%q: got %+v, want %+v", header, got, want)
			}
		}
	}
}
