anonymize_ip.wasm: main.go
	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -buildvcs=false -ldflags=-s -o $@ .
