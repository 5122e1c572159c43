__NAME__.wasm: $(wildcard src/*.rs) Cargo.toml
	RUSTFLAGS='-Ctarget-feature=+simd128 $(RUSTFLAGS)' \
		cargo build --release --target wasm32-unknown-unknown --target-dir target
	cp target/wasm32-unknown-unknown/release/plugin.wasm $@
