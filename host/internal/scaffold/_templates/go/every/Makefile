__NAME__.wasm: $(wildcard *.go) go.mod
	GOOS=wasip1 GOARCH=wasm GOWORK=off go build -buildmode=c-shared -trimpath -buildvcs=false -o $@
	GOWORK=off go run github.com/flumewasm/flumewasm/sdk/go/tighten $@
