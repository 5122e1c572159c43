# make        builds __NAME__.wasm
# make test   checks it and runs its test
# make run    runs agent.hcl

FLUMEWASM ?= flumewasm

.DELETE_ON_ERROR:
.PHONY: test run

