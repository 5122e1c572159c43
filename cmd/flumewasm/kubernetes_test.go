package main_test

import (
	"os"
	"strings"
	"testing"

	"github.com/flumewasm/flumewasm/internal/agenttest"
)

func TestKubernetesExample(t *testing.T) {
	t.Parallel()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	config, err := os.ReadFile("../../examples/kubernetes/agent.hcl")
	must(err)
	f := agenttest.New(t, strings.ReplaceAll(string(config), `"/var/`, `"var/`))
	const (
		log    = "var/log/pods/shop_cart-7d9f_1234/web-app/0.log"
		output = "var/lib/flumewasm-archive/shop/cart-7d9f.jsonl"
		at     = "2026-01-31T10:00:00.123456789Z "
	)
	f.Mkdir("var/log/containers")
	f.Write("secret", at+"stdout F secret\n")
	must(os.Symlink(f.Path("secret"), f.Path("var/log/containers/stray_shop_x-00.log")))
	f.Write(log, at+"stdout P ab\n"+at+"stderr F x\n"+at+"stdout F cd\n")
	agent := f.Start()
	must(os.Symlink(f.Path(log), f.Path("var/log/containers/cart-7d9f_shop_web-app-0af3.log")))
	f.WaitLines(output, 2)

	must(os.Rename(f.Path(log), f.Path(log+".20260131-100000")))
	f.Append(log+".20260131-100000", at+"stderr F panic\n"+at+"stderr F \tat main\n")
	f.Write(log, at+"stdout F rotated\n")
	f.WaitLines(output, 4)
	agent.Stop()
	f.Append(log, at+"stdout F restarted\n")
	f.Once()

	want := []string{"stderr x", "stdout abcd", "stderr panic\n\tat main", "stdout rotated", "stdout restarted"}
	var got []string
	for _, e := range readingEvents(t, f.Lines(output)) {
		h := e.Headers
		if len(h) != 5 || h["namespace"] != "shop" || h["pod"] != "cart-7d9f" || h["container"] != "web-app" || h["timestamp"] != "1769853600123" {
			t.Errorf("the headers are %v", h)
		}
		got = append(got, h["stream"]+" "+e.Body)
	}
	agenttest.SameLines(t, got, want)
	agenttest.SameLines(t, f.Glob("var/lib/flumewasm-archive/*/*"), []string{output})
	agenttest.Contains(t, agent.Log(), "stray_shop_x-00.log", "symlink_roots")
}
