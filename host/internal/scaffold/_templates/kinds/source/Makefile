
test: __NAME__.wasm
	$(FLUMEWASM) plugin check $<
	$(FLUMEWASM) --log-level warn plugin run $< --set up_to=3 --output-format text | diff expected.txt -

run: __NAME__.wasm
	$(FLUMEWASM) run --once
