csv.wasm: $(wildcard *.zig ../../../sdk/zig/*.zig)
	zig build-exe -fno-entry -rdynamic -femit-bin=$@ -target wasm32-freestanding -O ReleaseSafe -fstrip \
		--dep flumewasm -Mroot=main.zig -O ReleaseSafe -Mflumewasm=../../../sdk/zig/root.zig
