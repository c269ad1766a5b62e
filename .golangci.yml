version: "2"

linters:
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - exhaustive
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  exclusions:
    presets: [std-error-handling]
  settings:
    exhaustive:
      check: [switch, map]
      default-signifies-exhaustive: true
      explicit-exhaustive-map: true
    misspell:
      ignore-rules: [nmae] # a typo that a test sends
    nolintlint:
      require-explanation: true
      require-specific: true
    # A package imports only from the tiers above its own: see docs/architecture.md.
    depguard:
      rules:
        tier-0:
          list-mode: lax
          files: ["**/internal/fault/*", "**/internal/seal/*", "**/internal/launch/*", "**/internal/tree/*", "**/internal/egress/*", "!$test"]
          deny: &ours
            - { pkg: github.com/stackyard/stackyard, desc: it is not of a higher tier }
          allow:
            - github.com/stackyard/stackyard/internal/fault
        tier-1:
          list-mode: lax
          files: ["**/internal/module/*", "**/internal/plan/*", "**/internal/claim/*", "**/internal/sheet/*", "**/internal/engine/*", "**/internal/git/*", "!$test"]
          deny: *ours
          allow:
            - &fault github.com/stackyard/stackyard/internal/fault
            - &seal github.com/stackyard/stackyard/internal/seal
            - &launch github.com/stackyard/stackyard/internal/launch
            - &tree github.com/stackyard/stackyard/internal/tree
            - &egress github.com/stackyard/stackyard/internal/egress
        store:
          list-mode: lax
          files: ["**/internal/store/*", "!$test"]
          deny: *ours
          allow: [*fault, github.com/stackyard/stackyard/internal/store/db, github.com/stackyard/stackyard/migrations]
        tier-2:
          list-mode: lax
          files: ["**/internal/tenant/*", "**/internal/rekey/*", "**/internal/edge/*", "**/internal/form/*", "!$test"]
          deny: *ours
          allow: [*fault, *seal, &store github.com/stackyard/stackyard/internal/store, *egress, github.com/stackyard/stackyard/internal/module]
        tier-3:
          list-mode: lax
          files: ["**/internal/retention/*", "**/internal/event/*", "**/internal/pool/*", "**/internal/state/*", "!$test"]
          deny: *ours
          allow: [*fault, *seal, *store, &tenant github.com/stackyard/stackyard/internal/tenant]
        tier-4:
          list-mode: lax
          files: ["**/internal/catalog/*", "**/internal/workspace/*", "**/internal/policy/*", "**/internal/outbox/*", "!$test"]
          deny: *ours
          allow:
            - *fault
            - *seal
            - *tree
            - *store
            - *tenant
            - github.com/stackyard/stackyard/internal/module
            - github.com/stackyard/stackyard/internal/plan
            - github.com/stackyard/stackyard/internal/claim
            - github.com/stackyard/stackyard/internal/engine
            - github.com/stackyard/stackyard/internal/event
            - github.com/stackyard/stackyard/internal/pool
            - github.com/stackyard/stackyard/internal/git
            - *egress
        tiers-5-and-6:
          list-mode: lax
          files: ["**/internal/stack/*", "**/internal/rollout/*", "**/internal/restore/*", "**/internal/webhook/*", "**/internal/servicenow/*", "**/internal/worker/*", "**/internal/httpapi/*", "**/internal/portal/*", "!$test"]
          deny:
            - { pkg: github.com/stackyard/stackyard/internal/worker, desc: it is of the last tier }
            - { pkg: github.com/stackyard/stackyard/internal/httpapi, desc: it is of the last tier }
            - { pkg: github.com/stackyard/stackyard/internal/cli, desc: it is of the last tier }
            - { pkg: github.com/stackyard/stackyard/internal/portal, desc: it is of the last tier }
        cli:
          list-mode: lax
          files: ["**/internal/cli/*", "**/api/*"]
          deny:
            - { pkg: github.com/stackyard/stackyard/internal, desc: clients know the server through package api alone }

formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/stackyard/stackyard]

run:
  build-tags: [chaos, screenshots, systems]
