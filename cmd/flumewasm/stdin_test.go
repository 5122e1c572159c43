package main_test

import (
	"fmt"
	"testing"

	"github.com/flumewasm/flumewasm/internal/agenttest"
)

func TestStdinIsReadToItsEnd(t *testing.T) {
	t.Parallel()
	lines, text := readingLines("line", 200000)
	f := agenttest.New(t, readingConfig("stdin", "", ""))
	agent := f.Spawn("run", "--once")
	fmt.Fprint(agent.Stdin, "\ufeff"+text+"a\r\n\nb")
	agent.Stdin.Close()
	agent.Succeeds()
	agenttest.SameLines(t, f.Lines("out.txt"), append(lines, "a", "", "b"))
}

func TestStdinSendsLinesAsTheyComeAndTheRestAtAStop(t *testing.T) {
	t.Parallel()
	f := agenttest.New(t, readingConfig("stdin", "", ""))
	agent := f.Start()
	fmt.Fprint(agent.Stdin, "one\nhel")
	f.WaitLines("out.txt", 1)
	fmt.Fprint(agent.Stdin, "lo\nunended")
	f.WaitLines("out.txt", 2)
	agent.Stop()
	f.Once() // for what is still in the channel
	agenttest.SameLines(t, f.Lines("out.txt"), []string{"one", "hello", "unended"})
}
