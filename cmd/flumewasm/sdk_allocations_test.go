package main_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
)

// allocations takes every event through each kind of plugin and each kind of edit. What an instance allocates to start,
// or for a batch, stays far below one allocation for each event.
func (probe sdkProbe) allocations(t *testing.T) {
	const events = 20_000
	var delivered atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		delivered.Add(int64(strings.Count(string(body), ";")))
	}))
	defer server.Close()
	f := probe.folder(t, sdkFiles(`
		channels   = [channel.main]
		batch_size = 1000
		interceptor "edit" { word = "alpha" }
		selector "route" { main = channel.main }`)+fmt.Sprintf(`
		channel "memory" "main" {}
		sink "post" "out" {
			channel    = channel.main
			url        = %q
			batch_size = 1000
		}`, server.URL))
	f.Write("in/a.txt", strings.Repeat("do:abfBnkrkxoFc user=1\n", events))
	log := f.Once().Log()
	if delivered.Load() != 2*events {
		t.Errorf("%d events were delivered, want %d", delivered.Load(), 2*events)
	}
	reports := regexp.MustCompile(`.*allocations (\d+).*`).FindAllStringSubmatch(log, -1)
	if len(reports) != 4 {
		t.Fatalf("four plugins should report in:\n%s", log)
	}
	for _, report := range reports {
		t.Log(report[0])
		if count, _ := strconv.Atoi(report[1]); count == 0 || count > events/4 {
			t.Errorf("for %d events: %s", events, report[0])
		}
	}
}
