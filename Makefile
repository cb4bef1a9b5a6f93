# ARGS passes flags to attack, reproduce and bench-peers; TESTFLAGS to go test.

WITH_SERVERS := scripts/with-servers

.PHONY: help attack reproduce reference trim-reference test compose-test soak bench bench-http bench-peers lint

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-13s %s\n", $$1, $$2 }' Makefile

attack: ## Load the compose stack, or embedded backends if it is not up (ARGS="--duration 10s")
	@scripts/attack $(ARGS)

reproduce: ## Run the articles' experiments on a throwaway Redis and Postgres (ARGS=--quick)
	@$(WITH_SERVERS) go run . reproduce $(ARGS)

reference: ## Measure results/reference again, on an otherwise idle machine
	rm -rf results/reference
	$(WITH_SERVERS) go run . reproduce --out results/reference
	$(WITH_SERVERS) go run . attack --out results/reference/attack
	@$(MAKE) --no-print-directory trim-reference

# Keeps the data, the README and the pictures that some page links to. `stampede report` can draw the rest again.
trim-reference:
	@cd results/reference && find * -type f ! -name '*.json' ! -name README.md | while read -r file; do \
		grep -qF -e "(<$$file>)" -e "($$file)" -e "reference/$$file" README.md ../../README.md ../../docs/*.md || rm "$$file"; \
	done

# Two packages at a time: many tests send timed load, and more would starve each other.
# Vet is left to the linters.
test: ## Run the tests, on real servers too if they are installed (TESTFLAGS=-race)
	$(WITH_SERVERS) --if-installed go test -p 2 -vet=off $(TESTFLAGS) ./...

compose-test: ## Bring up a compose stack of its own, attack it and check the results
	@scripts/compose-test

soak: ## Run the long tests: ten minutes of load, a million operations under faults, speed
	$(WITH_SERVERS) go test -tags soak -run Soak -p 1 -timeout 40m -v ./loadtest/linearizability ./loadtest/system ./loadtest/live ./loadtest/sandbox ./storage/cache/pgwatch $(TESTFLAGS)

bench: ## Time every strategy as a package, and drawing
	$(WITH_SERVERS) go test -p 1 -run '^$$' -bench . -benchtime 200ms -benchmem $(TESTFLAGS) ./storage/... ./loadtest/chart

bench-http: ## Time start-up, and every strategy over HTTP
	$(WITH_SERVERS) go test -run '^$$' -bench . -benchtime 1x -timeout 20m $(TESTFLAGS) ./loadtest/system

bench-peers: ## Compare with other Go caches
	cd loadtest/peers && ../../$(WITH_SERVERS) go run . $(ARGS)

lint: ## Run golangci-lint on both modules
	golangci-lint run ./...
	cd loadtest/peers && golangci-lint run ./...
