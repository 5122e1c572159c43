ZIG_FLAGS = -target wasm32-freestanding -mcpu generic+simd128 -O ReleaseSafe -fstrip

csv.wasm: $(wildcard *.zig ../../../sdk/zig/*.zig)
	zig build-exe -fno-entry -rdynamic -femit-bin=$@ \
		$(ZIG_FLAGS) --dep flumewasm -Mroot=main.zig $(ZIG_FLAGS) -Mflumewasm=../../../sdk/zig/root.zig
