package main_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/flumewasm/flumewasm/internal/agenttest"
	"github.com/flumewasm/flumewasm/internal/testtool"
)

// pageBrowser is a headless Chromium, driven by WebDriver. It can reach only loopback, also under the name rebound.test.
type pageBrowser struct {
	t       *testing.T
	session string
}

func newPageBrowser(t *testing.T) *pageBrowser {
	chromium, address, home := testtool.Need(t, "chromium"), agenttest.FreeAddress(t), t.TempDir()
	_, port, _ := net.SplitHostPort(address)
	driver := exec.Command(testtool.Need(t, "chromedriver"), "--port="+port)
	driver.Env = append(os.Environ(), "HOME="+home)
	inBackground(t, driver)
	awaitText(t, func() string { _, body := adminGet(address, "/status"); return body }, `"ready":true`)
	args := append(strings.Fields(`--headless --disable-gpu --disable-quic --no-first-run --no-proxy-server --window-size=1400,1000
		--disable-background-networking --disable-component-update --disable-sync`),
		"--host-resolver-rules=MAP rebound.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it will not start otherwise
	}
	b := &pageBrowser{t, "http://" + address + "/session"}
	var made struct{ SessionID string }
	b.call(http.MethodPost, "", pageObject{"capabilities": pageObject{"alwaysMatch": pageObject{
		"goog:chromeOptions": pageObject{"binary": chromium, "args": args}, "goog:loggingPrefs": pageObject{"browser": "SEVERE"},
	}}}, &made)
	b.session += "/" + made.SessionID
	t.Cleanup(func() { b.call(http.MethodDelete, "", pageObject{}, nil) })
	return b
}

type pageObject = map[string]any

func (b *pageBrowser) call(method, path string, parameters pageObject, result any) {
	b.t.Helper()
	body, _ := json.Marshal(parameters)
	request, _ := http.NewRequest(method, b.session+path, bytes.NewReader(body))
	response, err := (&http.Client{Timeout: agenttest.Patience}).Do(request)
	if err != nil {
		b.t.Fatal(err)
	}
	defer response.Body.Close()
	if body, _ = io.ReadAll(response.Body); response.StatusCode != http.StatusOK || json.Unmarshal(body, &struct{ Value any }{result}) != nil {
		b.t.Fatalf("%s: %.500s", path, body)
	}
}

func (b *pageBrowser) open(address string) {
	b.call(http.MethodPost, "/url", pageObject{"url": address}, nil)
}

// eval returns an expression's value as text.
func (b *pageBrowser) eval(expression string) (text string) {
	b.t.Helper()
	b.call(http.MethodPost, "/execute/sync", pageObject{"script": "return Promise.resolve(" + expression + ").then(String)", "args": []any{}}, &text)
	return text
}

// await waits until the text of what a selector finds has every one of parts.
func (b *pageBrowser) await(selector string, parts ...string) string {
	b.t.Helper()
	return awaitText(b.t, func() string {
		return b.eval(fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => e.textContent).join('|')", selector))
	}, parts...)
}

// act does "click", or with text "value", which types it.
func (b *pageBrowser) act(selector, action, text string) {
	b.t.Helper()
	var found map[string]string
	b.call(http.MethodPost, "/element", pageObject{"using": "css selector", "value": selector}, &found)
	for _, id := range found {
		b.call(http.MethodPost, "/element/"+id+"/"+action, pageObject{"text": text}, nil)
	}
}

func TestPage(t *testing.T) {
	t.Parallel()
	b, apps := newPageBrowser(t), agenttest.FreeAddress(t)
	r := newAdminRig(t, adminTenant(apps))
	const markup = `<img src=x onerror=document.title='owned'>`

	t.Log("all is well")
	b.open("http://" + r.address)
	b.await("#banner.ok", "Nothing is stuck")
	b.await(".card .name", "web|regex_filter|redact", "disk|queue|letters", "archive|remote|bin")
	b.act(`[data-id="source.web"]`, "click", "")
	b.act("#tap-toggle", "click", "")
	b.await("#tap-note", "A sample")
	adminSend(t, r.web, markup+" ann@example.com \u202e")
	adminSend(t, apps, "not JSON")
	b.await(`[data-link="channel.disk>sink.archive"].flowing`, "/s")
	b.await("#tap-events", markup+` [REDACTED] \u{202e}`)
	b.await("#tenants .link, #tenants .notable", "acme|1")
	b.act("#detail-close", "click", "")

	t.Log("a sink is stuck")
	r.jam(markup)
	b.await("#banner.stuck", "sink.remote is failing", markup)
	b.await(".card.waiting", "held back by channel.queue", "full")
	b.await(`[data-link="channel.queue>sink.remote"].stuck`, "×")
	for expression, want := range map[string]string{
		`[...document.querySelectorAll(".card.stuck")].map(e => e.dataset.id)`:                    "sink.remote",
		`document.querySelectorAll("main img, aside img").length`:                                 "0",
		`performance.getEntriesByType("resource").every(e => e.name.startsWith(location.origin))`: "true",
	} {
		if got := b.eval(expression); got != want {
			t.Errorf("%s is %s, want %s", expression, got, want)
		}
	}
	var errors []any
	if b.call(http.MethodPost, "/se/log", pageObject{"type": "browser"}, &errors); len(errors) > 0 {
		t.Errorf("the console has errors: %v", errors)
	}

	t.Log("other sites read nothing")
	foreign := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<p>another site") }))
	defer foreign.Close()
	b.open(foreign.URL)
	if got := b.eval(fmt.Sprintf(`fetch("http://%s/status.json").then(r => r.text(), () => "refused")`, r.address)); got != "refused" {
		t.Errorf("a foreign page read %.200s", got)
	}
	b.open("http://" + strings.Replace(r.address, "127.0.0.1", "rebound.test", 1) + "/status.json")
	b.await("body", "the admin server is on loopback")

	t.Log("behind a proxy, errors and events need the token")
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite:      func(p *httputil.ProxyRequest) { p.SetURL(&url.URL{Scheme: "http", Host: r.address}); p.SetXForwarded() },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	defer proxy.Close()
	b.open(proxy.URL)
	if banner := b.await("#banner", "sink.remote is failing"); strings.Contains(banner, markup) {
		t.Errorf("a client with no token sees %s", banner)
	}
	b.act(`[data-id="sink.remote"]`, "click", "")
	b.act("#tap-toggle", "click", "")
	b.await("#tap-note", "or with its admin_token")
	b.act("#detail-close", "click", "")
	b.act("#token", "value", adminToken)
	b.await("#banner", markup)

	r.agent.Kill()
	b.await(".offline #banner", "does not answer")
}
