# Used by "make release", which sets the Go toolchain.
version: 2
project_name: mcp-skills-server

builds:
  - main: ./cmd/mcp-skills-server
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: [-s -w]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  # Without a version in the name, releases/latest/download/NAME is a lasting address.
  - name_template: "{{ .ProjectName }}_{{ .Os }}_{{ .Arch }}"
    formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files: [README.md, CHANGELOG.md, SLO.md, docs/*.md, docs/images]

checksum:
  name_template: checksums.txt

changelog:
  disable: true

release:
  github:
    owner: '{{ envOrDefault "GITHUB_REPOSITORY_OWNER" "org" }}'
    name: mcp-skills-server
  prerelease: auto
  footer: What changed, and how to upgrade, is in CHANGELOG.md.
