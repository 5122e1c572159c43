//go:build wasm

// A guest that uses Go's runtime and library in the ways that plugins do, and misbehaves on request.
package main

import (
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"os"
	"regexp"
	"runtime"
	"strings"
	"time"
)

func main() {}

var request = regexp.MustCompile(`^(\S+) "(\w+) ([^"]*)" (\d{3})`)

//go:wasmexport run
func run(seed int32) int32 {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for i := range seed {
			lines <- fmt.Sprintf(`10.0.0.%d "GET /%s" %d`, i, strings.Repeat("ab", int(i%40)), 200+i%300)
		}
	}()
	sum := crc32.NewIEEE()
	for line := range lines {
		fields := request.FindStringSubmatch(line)
		json.NewEncoder(sum).Encode(map[string]any{"client": fields[1], "path": fields[3], "status": fields[4]})
	}
	return int32(sum.Sum32())
}

//go:wasmexport nested
func nested(depth int32) int32 {
	var value any
	if json.Unmarshal([]byte(strings.Repeat("[", int(depth))+strings.Repeat("]", int(depth))), &value) != nil {
		return -1
	}
	runtime.GC()
	text, _ := json.Marshal(value)
	return int32(len(text))
}

//go:wasmexport surroundings
func surroundings() int32 {
	found := len(os.Args) + len(os.Environ())
	if _, err := os.ReadDir("/"); err == nil {
		found++
	}
	if n, _ := os.Stdin.Read(make([]byte, 1)); n > 0 {
		found++
	}
	fmt.Println("hello")
	return int32(found)
}

//go:wasmexport minutes
func minutes() int32 { return int32(time.Now().Unix() / 60) }

//go:wasmexport random
func random() int32 {
	var b [4]byte
	rand.Read(b[:])
	return int32(binary.LittleEndian.Uint32(b[:]))
}

//go:wasmexport sleep
func sleep(millis int32) int32 {
	start := time.Now()
	time.Sleep(time.Duration(millis) * time.Millisecond)
	return int32(time.Since(start).Milliseconds())
}

//go:wasmexport spin
func spin() {
	for {
	}
}

//go:wasmexport explode
func explode() {
	for range 10 {
		println("chatter")
	}
	panic("the dial goes to eleven")
}

var hoard [][]byte

//go:wasmexport hog
func hog() {
	for {
		hoard = append(hoard, make([]byte, 1<<20))
	}
}

//go:wasmexport recurse
func recurse(n int32) int32 { return recurse(n+1) + 1 }
