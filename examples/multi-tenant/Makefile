tenants/shop/anonymize_ip.wasm: ../plugins/go/main.go
	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -buildvcs=false -ldflags=-s -o $@ ../plugins/go
