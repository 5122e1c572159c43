package main_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/flumewasm/flumewasm/internal/agenttest"
)

// One test, since the server is slow to start.
func TestElasticsearchSinkWithOpenSearch(t *testing.T) {
	t.Parallel()
	server := newOpenSearch(t)
	server.ask(t, "PUT", "/_index_template/stream", `{"index_patterns":["stream"],"data_stream":{},
		"template":{"mappings":{"properties":{"status":{"type":"integer"}}}}}`)

	t.Run("only refused documents are dead letters", func(t *testing.T) {
		f := storeFolder(t, "", "elasticsearch", server.url, "index = \"stream\"\nparse_json = true\ncompression = \"gzip\"")
		huge := strings.Repeat("x", 20_000)
		bad := []string{`{"status":"many"}`, `{"status":"` + huge + `"}`, `{"a":1,"a":2}`}
		storeSpool(t, f, "a", `{"status":200,"message":"a"}`, bad[0], `b "\`, bad[1], bad[2], `{"delete":{"_id":"1"},"message":"c"}`)
		letters := netEvents(t, f.Once(), len(bad))
		agenttest.SameLines(t, netFields(letters), bad)
		agenttest.Contains(t, letters[0].Headers["dead_letter_reason"], "400: mapper_parsing_exception", "[status]")
		agenttest.SameLines(t, server.messages(t, "stream"), []string{"a", `b "\`, "c"})
	})

	t.Run("an event over the server's limit blocks no other", func(t *testing.T) {
		f := storeFolder(t, "", "elasticsearch", server.url, `index = "large"`)
		huge := strings.Repeat(`"`, 600_000) // twice that in JSON
		storeSpool(t, f, "a", "a", huge, "b")
		letters := netEvents(t, f.Once(), 1)
		agenttest.SameLines(t, netFields(letters), []string{huge})
		agenttest.Contains(t, letters[0].Headers["dead_letter_reason"], "413")
		agenttest.SameLines(t, server.messages(t, "large"), []string{"a", "b"})
	})

	t.Run("headers are data", func(t *testing.T) {
		f := storeFolder(t, `interceptor "json" {}`, "elasticsearch", server.url, `index = "app-{app}-%Y"`)
		storeSpool(t, f, "a", `{"app":"A, <b>/*:\"","timestamp":1700000000123,"host":"h","host.name":"n"}`)
		storeNoDeadLetters(t, f.Once())
		hits := server.search(t, "app-*", "headers.host_name:n+AND+@timestamp:%222023-11-14T22:13:20.123Z%22")
		if len(hits) != 1 || hits[0].Index != "app-a%2c%20%3cb%3e%2f%2a%3a%22-2023" {
			t.Fatal(hits)
		}
	})

	t.Run("trouble of the cluster rejects no event", func(t *testing.T) {
		server.ask(t, "PUT", "/closed", "")
		server.ask(t, "POST", "/closed/_close", "")
		server.ask(t, "POST", "/_aliases", `{"actions":[{"add":{"index":"large","alias":"frozen","is_write_index":false}}]}`)
		server.ask(t, "PUT", "/_cluster/settings", `{"transient":{"cluster.max_shards_per_node":1}}`)
		defer server.ask(t, "PUT", "/_cluster/settings", `{"transient":{"cluster.max_shards_per_node":null}}`)
		for want, c := range map[string][2]string{
			"no write index":          {"", `index = "frozen"`},
			"shards open":             {"", `index = "new"`},
			"index_closed_exception":  {"", `index = "closed"`},
			"pipeline with id [nope]": {"?pipeline=nope", `index = "large"`},
			"op_type of create":       {"", "index = \"stream\"\naction = \"index\""},
		} {
			f := storeFolder(t, "", "elasticsearch", server.url+c[0], c[1])
			storeSpool(t, f, "a", "a")
			agent := f.Start()
			agent.WaitLog(want)
			agent.Kill()
			storeNoDeadLetters(t, agent)
		}
	})

	t.Run("a 429 for some documents repeats no other", func(t *testing.T) {
		const block = `{"index.blocks.read_only_allow_delete":` // as when a disk is nearly full
		server.ask(t, "PUT", "/busy-1", `{"settings":`+block+`true}}`)
		f := storeFolder(t, `interceptor "json" {}`, "elasticsearch", server.url, `index = "busy-{n}"`)
		lines := []string{`{"n":0,"i":0}`, `{"n":1,"i":1}`, `{"n":0,"i":2}`, `{"n":1,"i":3}`}
		storeSpool(t, f, "a", lines...)
		agent := f.Start()
		agent.WaitLog("answered 429")
		server.ask(t, "PUT", "/busy-1/_settings", block+"null}")
		agenttest.Eventually(t, "the rest", func() bool { return len(server.messages(t, "busy-1")) >= 2 })
		agent.Stop()
		agenttest.SameLines(t, server.messages(t, "busy-*"), slices.Sorted(slices.Values(lines)))
	})

	server.ask(t, "PUT", "/outage", "") // a search fails while an index is being made
	f := storeFolder(t, `interceptor "uuid" {}`, "elasticsearch", server.url, "index = \"outage\"\nid = \"{id}\"\nbatch_size = 100")
	if twice := storeOutage(t, f, server, func() []string { return server.messages(t, "outage") }); twice != 0 {
		t.Fatalf("%d events are stored twice despite their IDs", twice)
	}
}
