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
    # A package imports only from earlier tiers: see docs/architecture.md.
    depguard:
      rules:
        tier-0:
          list-mode: lax
          files: ["**/internal/{fault,access,seal,launch,tree,egress,budget,usage,providerproxy,kms,label}/*", "!$test"]
          deny: &ours
            - { pkg: github.com/stackyard/stackyard, desc: it is not of an earlier tier }
          allow:
            - &fault github.com/stackyard/stackyard/internal/fault
        tier-1:
          list-mode: lax
          files: ["**/internal/{module,plan,claim,sheet,engine,git,credential,schedule}/*", "!$test"]
          deny: *ours
          allow:
            - *fault
            - &seal github.com/stackyard/stackyard/internal/seal
            - &launch github.com/stackyard/stackyard/internal/launch
            - &tree github.com/stackyard/stackyard/internal/tree
            - &egress github.com/stackyard/stackyard/internal/egress
            - github.com/stackyard/stackyard/internal/usage
            - github.com/stackyard/stackyard/internal/providerproxy
        store:
          list-mode: lax
          files: ["**/internal/store/*", "!$test"]
          deny: *ours
          allow: [*fault, &budget github.com/stackyard/stackyard/internal/budget, github.com/stackyard/stackyard/internal/store/db, github.com/stackyard/stackyard/migrations]
        rules-without-io:
          list-mode: strict
          files: ["**/internal/lifecycle/*", "**/internal/stack/blueprint/*", "!$test"]
          deny:
            - { pkg: context, desc: these packages do no I/O }
            - { pkg: os, desc: these packages do no I/O }
          allow:
            - $gostd
            - *fault
            - *seal
            - &access github.com/stackyard/stackyard/internal/access
            - &module github.com/stackyard/stackyard/internal/module
            - &plan github.com/stackyard/stackyard/internal/plan
            - &claim github.com/stackyard/stackyard/internal/claim
            - github.com/stackyard/stackyard/internal/schedule
            - &label github.com/stackyard/stackyard/internal/label
            - &lifecycle github.com/stackyard/stackyard/internal/lifecycle
        tier-2:
          list-mode: lax
          files: ["**/internal/{tenant,rekey,edge,form}/*", "!$test"]
          deny: *ours
          allow: [*fault, *access, *seal, *egress, *budget, *module, &store github.com/stackyard/stackyard/internal/store]
        tier-3:
          list-mode: lax
          files: ["**/internal/{retention,event,pool,state,issuer}/*", "!$test"]
          deny: *ours
          allow: [*fault, *access, *seal, *store, *lifecycle, *module, &credential github.com/stackyard/stackyard/internal/credential, &tenant github.com/stackyard/stackyard/internal/tenant, github.com/stackyard/stackyard/api]
        tier-4:
          list-mode: lax
          files: ["**/internal/{source,catalog,workspace,policy,outbox}/*", "!$test"]
          deny: *ours
          allow:
            - *fault
            - *access
            - *seal
            - *tree
            - *egress
            - *budget
            - *store
            - *tenant
            - *module
            - *plan
            - *claim
            - *credential
            - *label
            - github.com/stackyard/stackyard/internal/engine
            - github.com/stackyard/stackyard/internal/event
            - github.com/stackyard/stackyard/internal/pool
            - github.com/stackyard/stackyard/internal/git
            - github.com/stackyard/stackyard/internal/source
            - github.com/stackyard/stackyard/api
        tier-5:
          list-mode: lax
          files: ["**/internal/stack/**", "!$test"]
          deny:
            - { pkg: github.com/stackyard/stackyard/internal/bulk, desc: it is of a later tier }
            - { pkg: github.com/stackyard/stackyard/internal/rollout, desc: it is of a later tier }
            - { pkg: github.com/stackyard/stackyard/internal/restore, desc: it is of a later tier }
            - { pkg: github.com/stackyard/stackyard/internal/webhook, desc: it is of a later tier }
            - { pkg: github.com/stackyard/stackyard/internal/servicenow, desc: it is of a later tier }
            - { pkg: github.com/stackyard/stackyard/internal/notice, desc: it is of a later tier }
            - { pkg: github.com/stackyard/stackyard/internal/mail, desc: it is of a later tier }
            - { pkg: github.com/stackyard/stackyard/internal/backstage, desc: it is of a later tier }
            - { pkg: github.com/stackyard/stackyard/internal/broker, desc: it is of a later tier }
        last-tier:
          list-mode: lax
          files: ["**/internal/**", "!$test"]
          deny:
            - { pkg: github.com/stackyard/stackyard/internal/worker, desc: it is of the last tier }
            - { pkg: github.com/stackyard/stackyard/internal/upkeep, desc: it is of the last tier }
            - { pkg: github.com/stackyard/stackyard/internal/httpapi, desc: it is of the last tier }
            - { pkg: github.com/stackyard/stackyard/internal/cli, desc: it is of the last tier }
            - { pkg: github.com/stackyard/stackyard/internal/portal, desc: it is of the last tier }
            - { pkg: github.com/stackyard/stackyard/internal/tfprovider, desc: it is of the last tier }
        cli:
          list-mode: lax
          files: ["**/internal/{cli,tfprovider}/*", "**/api/*"]
          deny:
            - { pkg: github.com/stackyard/stackyard/internal, desc: clients know the server through package api alone }

formatters:
  enable: [gofumpt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/stackyard/stackyard]

run:
  build-tags: [chaos, screenshots, systems]
