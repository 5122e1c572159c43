ZIG_FLAGS = -target wasm32-freestanding -mcpu generic+simd128 -O ReleaseSafe -fstrip

__NAME__.wasm: $(wildcard *.zig)
	zig build-exe -fno-entry -rdynamic -femit-bin=$@ \
		$(ZIG_FLAGS) --dep flumewasm -Mroot=main.zig $(ZIG_FLAGS) -Mflumewasm=flumewasm/root.zig
