.PHONY: build run test docs lint plugins bench soak dist

build:
	go build -o flumewasm ./cmd/flumewasm

run: build
	mkdir -p data/spool
	cp examples/access.log data/spool/access-$$(date +%s)-$$$$.log
	./flumewasm run --once agent.hcl
	@echo; echo "Lines written, over all runs:"; wc -l data/out/*/*.log data/out/alerts.json
	@echo; echo "The last alert:"; tail -n 1 data/out/alerts.json

test:
	go test -timeout 30m ./...

plugins:
	cd plugins && go run ./internal/build

docs:
	go test ./host/internal/reference -update

dist:
	.dist/build.sh build/dist linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
