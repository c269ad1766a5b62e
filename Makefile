# Programs that are not installed go into TOOLS. Root's lie outside its home, because Postgres runs as another user.
TOOLS ?= $(if $(filter 0,$(shell id -u)),/var/cache,$(or $(XDG_CACHE_HOME),$(HOME)/.cache))/stackyard
export PATH := $(TOOLS)/bin:$(PATH)
export CGO_ENABLED ?= 0

need := deploy/tools.sh "$(TOOLS)"
tool := CGO_ENABLED=1 go tool -modfile=tools/go.mod
test := STACKYARD_TEST_MIRROR="$(TOOLS)/providers" go test -count=1

.PHONY: build dist dev fuzz check-deploy test test-systems test-tools chaos screenshots bench lint generate verify

build:
	go build -o bin/stackyard ./cmd/stackyard

# VERSION names it: make dist VERSION=v1.0.0
dist:
	deploy/dist.sh $(VERSION)

# Without providers, the demo still has its one item that needs none.
dev: build
	@$(need) postgres engine
	@$(need) providers || true
	@[ ! -d "$(TOOLS)/providers" ] || export STACKYARD_PROVIDER_MIRROR="$${STACKYARD_PROVIDER_MIRROR-$(TOOLS)/providers}"; \
		STACKYARD_DATA_DIR="$${STACKYARD_DATA_DIR:-.dev}" exec bin/stackyard dev

test-tools:
	@$(need) postgres terraform tofu providers chromium

# ARGS narrows it: make test ARGS='-run Approval ./internal/e2e'
test: test-tools
	$(test) -timeout 30m -parallel 4 $(or $(ARGS),./...)

# Against Kubernetes, moto, Vault, Gitea, Prometheus and the newest Terraform, with no route out. ARGS narrows it: make test-systems ARGS=Vault
test-systems:
	@$(need) postgres tofu ip helm backstage systems
	PATH="$(TOOLS)/systems:$$PATH" NODE_PATH="$(TOOLS)/backstage/node_modules" STACKYARD_TEST_MIRROR="$(TOOLS)/providers-systems" go test -count=1 -tags systems \
		-exec "$(CURDIR)/deploy/offline.sh" -timeout 20m -parallel 3 -run '^TestOn$(or $(ARGS),[A-Z])' ./internal/e2e

# SEED chooses the faults: make chaos SEED=7 RUNS=200
chaos: test-tools
	@$(need) ip
	$(test) -tags chaos -exec "$(CURDIR)/deploy/offline.sh" -timeout 90m -v -run Chaos ./internal/e2e \
		-args -chaos.seed=$(or $(SEED),1) -chaos.runs=$(or $(RUNS),1000)

# Writes a picture of every page to bin/screenshots, has axe-core check each, and renews the README's.
screenshots: test-tools
	@$(need) axe
	$(test) -tags screenshots -timeout 30m -run Screenshots ./internal/e2e -args -axe="$(TOOLS)/axe.js" -pictures="$(CURDIR)/bin/screenshots"
	cp bin/screenshots/readme.png docs/portal.png

# ARGS narrows it: make bench ARGS=Twenty
bench: test-tools
	@$(need) aws ip
	PATH="$$PATH:$(TOOLS)/systems" $(test) -exec "$(CURDIR)/deploy/offline.sh" -timeout 60m -run '^$$' -bench '$(or $(ARGS),.)' -benchtime 1x ./internal/e2e

# Each parser for FUZZTIME. By default, Go would spend most of that shrinking inputs that pass.
fuzz:
	@grep -r --include='*_test.go' -o '^func Fuzz[A-Za-z]*' internal | while IFS=: read -r file func; do \
		go test -run '^$$' -fuzz "$${func#func }" -fuzzminimizetime 1s -fuzztime $(or $(FUZZTIME),2m) "./$$(dirname "$$file")" || exit; \
	done

# What can be checked without a container engine or a cluster.
check-deploy: build
	@$(need) helm docker-compose
	helm lint --strict deploy/helm --set image=stackyard,publicURL=https://stackyard.example,ingress.enabled=true
	docker-compose -f deploy/compose.yaml config --quiet
	sed 's|/usr/local/bin|$(CURDIR)/bin|' deploy/stackyard.service >bin/stackyard.service
	systemd-analyze verify --recursive-errors=no bin/stackyard.service
	systemd-analyze security --offline=true --threshold=25 bin/stackyard.service >bin/exposure.txt
	tail -n 1 bin/exposure.txt

lint: verify
	@$(need) golangci-lint
	go vet ./...
	GOOS=darwin go vet ./cmd/...
	env golangci-lint run

generate:
	$(tool) oapi-codegen -config api/codegen.yaml openapi.yaml >api/api.gen.go.new && mv api/api.gen.go.new api/api.gen.go
	$(tool) sqlc generate -f internal/store/sqlc.yaml
	$(tool) templ fmt -log-level warn internal/portal && $(tool) templ generate -log-level warn -path internal/portal
	go run ./cmd/stackyard reference >docs/reference/commands.new && mv docs/reference/commands.new docs/reference/commands.md

# Fails if generated code or go.mod is out of date.
verify:
	$(tool) sqlc diff -f internal/store/sqlc.yaml
	$(tool) templ generate -check -log-level warn -path internal/portal
	$(tool) oapi-codegen -config api/codegen.yaml openapi.yaml | diff -q - api/api.gen.go
	go run ./cmd/stackyard reference | diff -q - docs/reference/commands.md
	go mod tidy -diff
