.PHONY: build run test docs lint plugins bench soak dist

build:
	go build -o flumewasm ./cmd/flumewasm

run: build
	mkdir -p data/spool
	cp examples/access.log data/spool/access-$$(date +%s)-$$$$.log
	./flumewasm run --once agent.hcl
	@echo; echo "Lines written, over all runs:"; wc -l data/out/*/*.log data/out/alerts.json
	@echo; echo "The last alert:"; tail -n 1 data/out/alerts.json

# Property tests are seeded here; `make test RAPID_SEED=0` draws a new seed.
test: export RAPID_SEED ?= 1
test: export FLUMEWASM_SKIPS = $(CURDIR)/build/skips
test:
	@mkdir -p build && : > build/skips
	go test -count 1 -timeout 60m ./...
	@sort -u build/skips
ifeq ($(shell go env CGO_ENABLED),1)
	go test -race -run Conformance ./channel/memory ./channel/file
else
	@echo "Skipped the race detector, which needs a C compiler."
endif

lint:
	golangci-lint run ./...
	go vet ./...
	GOOS=wasip1 GOARCH=wasm go vet ./abi/... ./sdk/... ./plugins/... ./examples/plugins/...
	GOOS=darwin GOARCH=arm64 go vet ./cmd/flumewasm

plugins:
	cd plugins && go run ./internal/build

docs:
	go test ./host/internal/reference -update

dist:
	.dist/build.sh build/dist linux/amd64 linux/arm64 darwin/amd64 darwin/arm64

# BENCH takes the flags of internal/bench, such as "-run copy -runs 5" or "-chart docs/performance.svg".
bench:
	go run ./internal/bench $(BENCH)
	go test -p 1 -run '^$$' -bench . -timeout 1h ./channel/... ./host/internal/sandbox ./host/internal/scaffold

SOAK = 20m
soak:
	go test -count 1 -v -timeout 0 -run '^TestSoak$$' ./cmd/flumewasm -soak $(SOAK)
	FLUMEWASM_SOAK=1 go test -count 1 -timeout 6h -run '^TestCrash' ./channel/file ./cmd/flumewasm
	go test -count 1 -timeout 2h ./plugins/source/taildir -rotations 4000
