VERSION   ?= 0.1.0
PACKAGES  ?= ./...
TESTFLAGS ?=
PREFIX    ?= ~/.local
export PREFIX

# Terraform's layout for a filesystem mirror. Paths stay relative, so that the checkout's may hold a blank.
PLUGIN_DIR = bin/plugins/terraform.local/fabric/connectx/$(VERSION)/$(shell go env GOOS)_$(shell go env GOARCH)

.DEFAULT_GOAL := help
.PHONY: help build install uninstall demo test test-unit test-e2e test-frr test-tools test-vm bench soak fuzz lint docs docs-check

help: ## List the targets and variables
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  make %-12s %s\n", $$1, $$2 }' GNUmakefile
	@echo
	@echo '  PREFIX=~/.local   install puts connectx in its bin directory'
	@echo '  TF_CLI=tofu       the CLI to use, by name or path; TF_ACC_TERRAFORM_PATH also works'
	@echo '  TESTFLAGS=-race   flags for go test'
	@echo '  PACKAGES=./...    the packages to test'
	@echo '  BENCHFLAGS=-help  flags for the benchmark'
	@echo '  SEQUENCES=1000    how many soak runs; SEED replays them'
	@echo '  FUZZTIME=10s      how long to fuzz each parser'

build: ## Build the provider into bin/plugins, and bin/connectx
	@rm -rf bin/plugins
	go build -ldflags '-X main.version=$(VERSION)' -o $(PLUGIN_DIR)/terraform-provider-connectx_v$(VERSION) .
	go build -ldflags '-X main.version=$(VERSION)' -o bin/connectx ./tools/connectx

install: build ## Install the provider where init finds it, and connectx
	@bin/connectx install --prefix "$$PREFIX" --provider $(PLUGIN_DIR)/terraform-provider-connectx_v$(VERSION)

uninstall: ## Remove connectx and every installed version of the provider
	@go run ./tools/connectx uninstall --prefix "$$PREFIX"

demo: build ## Convert two simulated GPU nodes from InfiniBand to RoCE
	@sh tools/dev/demo.sh

test: ## Run the unit and acceptance tests
	@sh tools/dev/test.sh $(TESTFLAGS) $$(sh tools/dev/slowest-first.sh $(PACKAGES))

test-unit: ## Run only the tests that need no CLI, lab or server
	@sh tools/dev/test-unit.sh $(TESTFLAGS) $$(go list $(PACKAGES) | grep -v /internal/testing/)

test-e2e: build ## Run the slow tests: the complete examples and adopt, on the lab
	@sh tools/dev/test-e2e.sh $(TESTFLAGS)

test-frr: build ## Load the Spectrum-X example's fabric into FRR and ping through it, as root
	@CONNECTX_TEST_NEED_FRR=1 sh tools/dev/test-e2e.sh -run TestASheetBecomesARoutedFabric $(TESTFLAGS)

test-tools: ## Test with the real mstconfig and mstflint on emulated chips, as root
	@sh tools/dev/test-tools.sh $(TESTFLAGS)

test-vm: build ## Test on Debian guests in QEMU, with real reboots and Soft-RoCE
	@sh tools/dev/test-vm.sh $(TESTFLAGS)

bench: build ## Time a plan of 128 simulated hosts against Ansible and the floor
	@sh tools/dev/bench.sh $(BENCHFLAGS)

soak: ## Run 1,000 random sequences of changes, drift and faults on the lab
	@sh tools/dev/soak.sh

fuzz: ## Fuzz every parser
	@sh tools/dev/fuzz.sh

lint: ## Run go vet, golangci-lint, shellcheck and terraform fmt
	@sh tools/dev/lint.sh

docs: build ## Generate docs/ from the schema, templates/ and examples/
	@sh tools/dev/docs.sh write

docs-check: build ## Fail if docs/ is stale or an example is invalid
	@sh tools/dev/docs.sh check
