version: "2"
linters:
  default: standard
  enable:
    - copyloopvar
    - durationcheck
    - errorlint
    - forcetypeassert
    - gocritic
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - predeclared
    - revive
    - unconvert
    - unparam
    - usetesting
  exclusions:
    presets:
      - std-error-handling
      - comments
formatters:
  enable:
    - gofmt
    - goimports
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
run:
  allow-parallel-runners: true
