loki.wasm: src/lib.rs Cargo.toml $(wildcard ../../../sdk/rust/src/*.rs)
	RUSTFLAGS='-Ctarget-feature=+simd128 $(RUSTFLAGS)' \
		cargo build --release --target wasm32-unknown-unknown --target-dir target
	cp target/wasm32-unknown-unknown/release/loki.wasm $@
