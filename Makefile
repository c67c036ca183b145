# "make help" lists the targets. Each area adds its own in make/*.mk.
.DEFAULT_GOAL := help

TOOLS := $(CURDIR)/.tools
BINARY := bin/mcp-skills-server
# What "make test" and "make lint" cover, and further flags for go test.
PACKAGES ?= ./...
TESTFLAGS ?=
LISTEN ?= 127.0.0.1:8080

export PATH := $(TOOLS)/conda/bin:$(TOOLS)/bin:$(PATH)

.PHONY: help build run test lint generate e2e race tools cross-check clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / {printf "  %-14s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

build: ## Build bin/mcp-skills-server
	CGO_ENABLED=0 go build -o $(BINARY) ./cmd/mcp-skills-server

run: build ## Serve the example skills over HTTP (LISTEN=127.0.0.1:8080)
	@printf '%s\n' '' 'Serving the example skills. Stop with Ctrl+C.' \
		'  Catalog page   http://$(LISTEN)/' \
		'  MCP endpoint   http://$(LISTEN)/mcp' \
		'  Claude Code    claude mcp add --transport http skills http://$(LISTEN)/mcp' \
		'  Other clients  docs/clients.md' ''
	@exec $(BINARY) --demo --transport http --listen $(LISTEN)

test: ## Run the tests that need only Go
	CGO_ENABLED=0 go test $(TESTFLAGS) $(PACKAGES)

lint: ## Run golangci-lint, which includes go vet, and check the CI workflow
	golangci-lint run $(PACKAGES)
	actionlint .github/workflows/*.yml examples/skills-workflow.yml

# An area's generator is a further prerequisite of this target.
generate: ## Rewrite the files that derive from the code
	go run ./internal/devtools/gendocs

# Files tagged e2e live beside the others, so only the tests that they declare are picked.
e2e: tools ## Run the tests that need outside tools (see CONTRIBUTING.md)
	CGO_ENABLED=0 scripts/tagged-tests e2e $(TESTFLAGS)

# The detector needs cgo. What the tests themselves build does without it, and so shares the other targets' packages.
race: tools ## Run the tests of both "test" and "e2e", with the race detector in them and in the server
	CGO_ENABLED=1 go test -race -exec 'env CGO_ENABLED=0' -tags e2e -count=1 -timeout 20m $(TESTFLAGS) $(PACKAGES)

tools: ## Install the npm packages that make e2e uses
	@cmp -s internal/e2e/node/package-lock.json $(TOOLS)/node/installed.json || { \
		mkdir -p $(TOOLS)/node && cp internal/e2e/node/package*.json $(TOOLS)/node/ && cd $(TOOLS)/node && \
		npm ci --ignore-scripts --no-audit --no-fund && cp package-lock.json installed.json; }

cross-check: ## Type-check the server for macOS and Windows
	CGO_ENABLED=0 go run ./internal/devtools/crosscheck ./cmd/mcp-skills-server darwin/arm64 windows/amd64

clean: ## Remove what the build made
	rm -rf bin dist

include $(wildcard make/*.mk)
