ASC ?= asc
SDK = ../../../sdk/assemblyscript

severity.wasm: index.ts $(wildcard $(SDK)/*.ts)
	$(ASC) index.ts --outFile $@ -O3 --enable simd --exportStart _initialize \
		--use abort=$(SDK)/runtime/abort --use seed=$(SDK)/runtime/seed $(ASC_FLAGS)
