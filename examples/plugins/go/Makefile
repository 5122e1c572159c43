anonymize_ip.wasm: main.go $(wildcard ../../../abi/*.go ../../../sdk/go/*.go)
	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -trimpath -buildvcs=false -o $@
	go run github.com/flumewasm/flumewasm/sdk/go/tighten $@
	touch $@
