# Needs the compiler: npm install --global assemblyscript
ASC ?= asc

__NAME__.wasm: $(wildcard *.ts)
	$(ASC) index.ts --outFile $@ -O3 --enable simd --exportStart _initialize \
		--use abort=flumewasm/runtime/abort --use seed=flumewasm/runtime/seed $(ASC_FLAGS)
