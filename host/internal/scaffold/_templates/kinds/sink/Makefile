
test: __NAME__.wasm
	$(FLUMEWASM) plugin check $<
	printf 'one\ntwo\n' | $(FLUMEWASM) --log-level warn plugin run $< --set 'prefix=* ' | diff expected.txt -

run: __NAME__.wasm
	printf 'INFO all is well\nERROR the disk is full\n' | $(FLUMEWASM) run --once
