// Command guest links the built-in plugins into one Wasm module.
package main

import (
	_ "github.com/flumewasm/flumewasm/plugins/sink/null"
	_ "github.com/flumewasm/flumewasm/plugins/source/seq"
)

func main() {}
