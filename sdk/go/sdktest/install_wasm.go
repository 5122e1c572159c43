package sdktest

// install lets tests compile for Wasm, where `go vet` checks them beside their plugin.
func (h *host) install() { h.plugin.t.Fatal("sdktest runs natively: unset GOOS and GOARCH") }
