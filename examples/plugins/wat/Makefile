truncate.wasm: truncate.wat
	wat2wasm $< -o $@
