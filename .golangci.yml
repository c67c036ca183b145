version: "2"

run:
  build-tags: [e2e, publicdata]
  timeout: 10m

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bidichk
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocheckcompilerdirectives
    - gochecknoglobals
    - gochecknoinits
    - gocognit
    - gocritic
    - godox
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - unconvert
    - usestdlibvars
    - wastedassign

  settings:
    gocognit:
      min-complexity: 35
    nolintlint:
      require-explanation: true
      require-specific: true
      allow-unused: true
    reassign:
      patterns: [".*"]
    revive:
      rules:
        - name: context-as-argument
          arguments: [{allow-types-before: "*testing.T,testing.TB"}]
        - name: context-keys-type
        - name: error-naming
        - name: indent-error-flow
        - name: receiver-naming
        - name: use-any
        - name: var-naming
        - name: file-length-limit
          arguments: [{max: 500, skip-comments: true, skip-blank-lines: true}]

    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(fmt\.Print(f|ln)?|print|println)$
          msg: stdout carries the protocol; write to the stream that was passed in
        - pattern: ^(prometheus\.(MustRegister|Register|DefaultRegisterer|DefaultGatherer)|promauto\.New.*)$
          msg: no global registry; metrics are defined in telemetry
        - pattern: ^(otel\.(SetTracerProvider|SetTextMapPropagator|Tracer)|zap\.(L|S|ReplaceGlobals))$
          msg: no global provider or logger; pass one in
        - pattern: ^http\.(Handle|HandleFunc|DefaultServeMux)$
          msg: no global mux

    # Imports point one way: see docs/architecture.md.
    depguard:
      rules:
        telemetry:
          files: ["**/telemetry/*.go", "**/telemetry/**/*.go", "!**/internal/e2e/**"]
          list-mode: lax
          allow: [github.com/org/mcp-skills-server/internal/clip$]
          deny:
            - pkg: github.com/org/mcp-skills-server/internal
              desc: telemetry is a public package and stands alone
        errcode:
          files: ["**/internal/errcode/*.go"]
          deny:
            - pkg: github.com/org/mcp-skills-server
              desc: every package imports errcode, so it imports none
        free-of-mcp:
          files:
            - "**/internal/{skill,lint,source,catalog,loader,reload,search}/*.go"
            - "**/internal/{skill,lint,source,catalog,loader,reload,search}/**/*.go"
          deny:
            - pkg: github.com/modelcontextprotocol/go-sdk
              desc: skills are loaded and searched without knowledge of MCP
        # One rule for each layer, from the top: only the layer itself and those above may import it. A package that is
        # named in none, such as rpc, seal and errcode, is at the bottom.
        cli:
          files: [$all, "!**/cmd/**", "!**/internal/{e2e,devtools,cli}/**"]
          deny:
            - {pkg: github.com/org/mcp-skills-server/internal/cli$, desc: only main runs commands}
        app:
          files: [$all, "!**/internal/{e2e,devtools,cli,app,config}/**"]
          deny:
            - {pkg: github.com/org/mcp-skills-server/internal/app$, desc: app wires the packages together}
            - {pkg: github.com/org/mcp-skills-server/internal/config$, desc: only cli and app see the configuration; take an Options struct}
        endpoints:
          files: [$all, "!$test", "!**/internal/{e2e,devtools,cli,app,transport,web,export,peer,client,auth/broker}/**"]
          deny:
            - {pkg: github.com/org/mcp-skills-server/internal/transport, desc: imports point down}
            - {pkg: github.com/org/mcp-skills-server/internal/web, desc: imports point down}
            - {pkg: github.com/org/mcp-skills-server/internal/export$, desc: imports point down}
            - {pkg: github.com/org/mcp-skills-server/internal/peer, desc: imports point down}
            - {pkg: github.com/org/mcp-skills-server/internal/client, desc: imports point down}
            - {pkg: github.com/org/mcp-skills-server/internal/auth/broker, desc: imports point down}
        middleware:
          files: [$all, "!$test", "!**/internal/{e2e,devtools,cli,app,transport,web,export,peer,client,auth/broker,middleware,httpx,session,sdkbridge}/**"]
          deny:
            - {pkg: github.com/org/mcp-skills-server/internal/middleware, desc: imports point down}
            - {pkg: github.com/org/mcp-skills-server/internal/httpx, desc: imports point down}
            - {pkg: github.com/org/mcp-skills-server/internal/session, desc: imports point down}
            - {pkg: github.com/org/mcp-skills-server/internal/sdkbridge, desc: imports point down}
        mcpserver:
          files: [$all, "!$test", "!**/internal/{e2e,devtools,cli,app,transport,web,export,peer,client,auth/broker,middleware,httpx,session,sdkbridge,mcpserver}/**"]
          deny:
            - {pkg: github.com/org/mcp-skills-server/internal/mcpserver, desc: imports point down}
        services:
          files: [$all, "!$test", "!**/internal/{e2e,devtools,cli,app,transport,web,export,peer,client,auth/broker,middleware,httpx,session,sdkbridge,mcpserver,reload,search,policy,auth,eval,usage,diff,config,catalog/catalogtest}/**"]
          deny:
            - {pkg: github.com/org/mcp-skills-server/internal/reload, desc: imports point down}
            - {pkg: github.com/org/mcp-skills-server/internal/search, desc: imports point down}
            - {pkg: github.com/org/mcp-skills-server/internal/policy, desc: imports point down}
            - {pkg: github.com/org/mcp-skills-server/internal/auth, desc: imports point down}
            - {pkg: github.com/org/mcp-skills-server/internal/eval, desc: imports point down}
            - {pkg: github.com/org/mcp-skills-server/internal/usage, desc: imports point down}
            - {pkg: github.com/org/mcp-skills-server/internal/diff, desc: imports point down}
        loader:
          files: [$all, "!$test", "!**/internal/{e2e,devtools,cli,app,transport,web,export,peer,client,auth/broker,middleware,httpx,session,sdkbridge,mcpserver,reload,search,policy,auth,eval,usage,diff,config,catalog/catalogtest,loader}/**"]
          deny:
            - {pkg: github.com/org/mcp-skills-server/internal/loader, desc: imports point down}
        catalog:
          files: [$all, "!$test", "!**/internal/{e2e,devtools,cli,app,transport,web,export,peer,client,auth/broker,middleware,httpx,session,sdkbridge,mcpserver,reload,search,policy,auth,eval,usage,diff,config,catalog/catalogtest,loader,catalog,source,lint}/**"]
          deny:
            - {pkg: github.com/org/mcp-skills-server/internal/catalog, desc: imports point down}
            - {pkg: github.com/org/mcp-skills-server/internal/source, desc: imports point down}
            - {pkg: github.com/org/mcp-skills-server/internal/lint, desc: imports point down}
        skill:
          files: [$all, "!$test", "!**/internal/{e2e,devtools,cli,app,transport,web,export,peer,client,auth/broker,middleware,httpx,session,sdkbridge,mcpserver,reload,search,policy,auth,eval,usage,diff,config,catalog/catalogtest,loader,catalog,source,lint,skill}/**"]
          deny:
            - {pkg: github.com/org/mcp-skills-server/internal/skill, desc: imports point down}

  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [gocognit]
      # The SDK deprecates roots, sampling and logging, but clients of the older protocol versions use them.
      - linters: [staticcheck]
        text: "(?s)SA1019.*SEP-2577"
      # Tables that are never written, and the test harness's one build.
      - linters: [gochecknoglobals]
        path: internal/(errcode/table_\w+|lint/(placeholder|rules|secrets)|e2e/harness/binary)\.go
      - linters: [gochecknoglobals]
        path: _test\.go
