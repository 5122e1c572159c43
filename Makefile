.PHONY: build plugins

build:
	go build -o flumewasm ./cmd/flumewasm

plugins:
	cd plugins && go run ./internal/build
