// Command guest links the built-in plugins into one Wasm module.
package main

import (
	_ "github.com/flumewasm/flumewasm/plugins/interceptor/dedupe"
	_ "github.com/flumewasm/flumewasm/plugins/interceptor/host"
	_ "github.com/flumewasm/flumewasm/plugins/interceptor/json"
	_ "github.com/flumewasm/flumewasm/plugins/interceptor/lookup"
	_ "github.com/flumewasm/flumewasm/plugins/interceptor/parsetime"
	_ "github.com/flumewasm/flumewasm/plugins/interceptor/redact"
	_ "github.com/flumewasm/flumewasm/plugins/interceptor/regexextractor"
	_ "github.com/flumewasm/flumewasm/plugins/interceptor/regexfilter"
	_ "github.com/flumewasm/flumewasm/plugins/interceptor/removeheader"
	_ "github.com/flumewasm/flumewasm/plugins/interceptor/sample"
	_ "github.com/flumewasm/flumewasm/plugins/interceptor/searchreplace"
	_ "github.com/flumewasm/flumewasm/plugins/interceptor/static"
	_ "github.com/flumewasm/flumewasm/plugins/interceptor/timestamp"
	_ "github.com/flumewasm/flumewasm/plugins/interceptor/uuid"
	_ "github.com/flumewasm/flumewasm/plugins/selector/loadbalancing"
	_ "github.com/flumewasm/flumewasm/plugins/selector/multiplexing"
	_ "github.com/flumewasm/flumewasm/plugins/selector/replicating"
	_ "github.com/flumewasm/flumewasm/plugins/sink/avro"
	_ "github.com/flumewasm/flumewasm/plugins/sink/console"
	_ "github.com/flumewasm/flumewasm/plugins/sink/file"
	_ "github.com/flumewasm/flumewasm/plugins/sink/http"
	_ "github.com/flumewasm/flumewasm/plugins/sink/null"
	_ "github.com/flumewasm/flumewasm/plugins/source/avro"
	_ "github.com/flumewasm/flumewasm/plugins/sink/syslog"
	_ "github.com/flumewasm/flumewasm/plugins/source/http"
	_ "github.com/flumewasm/flumewasm/plugins/source/netcat"
	_ "github.com/flumewasm/flumewasm/plugins/source/seq"
	_ "github.com/flumewasm/flumewasm/plugins/source/spooldir"
	_ "github.com/flumewasm/flumewasm/plugins/source/stdin"
	_ "github.com/flumewasm/flumewasm/plugins/source/syslog"
	_ "github.com/flumewasm/flumewasm/plugins/source/taildir"
)

func main() {}
