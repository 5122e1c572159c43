
test: __NAME__.wasm
	$(FLUMEWASM) plugin check $<
	$(FLUMEWASM) test

run: __NAME__.wasm
	printf 'INFO all is well\nERROR the disk is full\n' | $(FLUMEWASM) run --once
