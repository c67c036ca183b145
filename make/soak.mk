SOAKFLAGS ?=
FUZZTIME ?= 10s
# A pattern for the names of the fuzz targets to run.
FUZZ ?= .

.PHONY: soak fuzz

soak: build ## Hold the server under each kind of stress, for about 19 minutes (SOAKFLAGS=-h lists the choices)
	@CGO_ENABLED=0 go build -o bin/soak ./internal/devtools/soak
	@bin/soak -binary $(BINARY) $(SOAKFLAGS)

# go test fuzzes one target at a time. It leaves an input that fails in the package's testdata/fuzz.
fuzz: ## Fuzz every parser (FUZZTIME=10s each; FUZZ=Pattern picks some)
	@failed=; ran=; for found in $$(grep -rEo --include='*_test.go' '^func Fuzz\w+' cmd internal telemetry | sed 's/:func /:/' | sort | grep -E ':.*($(FUZZ))'); do \
		package=./$$(dirname "$${found%:*}"); target=$${found#*:}; ran=yes; echo "$$package $$target"; \
		CGO_ENABLED=0 go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 10x "$$package" || failed="$$failed $$target"; \
	done; \
	[ -n "$$ran" ] || { echo 'No fuzz target matches $(FUZZ)'; exit 1; }; \
	[ -z "$$failed" ] || { echo "Failed:$$failed"; exit 1; }
