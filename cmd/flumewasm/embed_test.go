package main_test

import (
	"io"
	"os/exec"
	"testing"

	"github.com/flumewasm/flumewasm/internal/agenttest"
)

func TestEmbedExample(t *testing.T) {
	t.Parallel()
	f := agenttest.New(t, "")
	f.Copy("../../examples/embed/agent.hcl", "agent.hcl")
	outputOf(t, exec.Command("go", "build", "-ldflags=-s -w", "-o", f.Path("embed"), "../../examples/embed"))
	log := new(guardedText)
	program := exec.CommandContext(t.Context(), f.Path("embed"))
	program.Dir, program.Env, program.Stdout, program.Stderr = f.Dir, agenttest.Environment(), log, log
	input, err := program.StdinPipe()
	if err != nil || program.Start() != nil {
		t.Fatal("the program did not start", err)
	}
	_, _ = io.WriteString(input, "se 3 kettles\nfr 1 toaster\nse 2 lamps\n") // the output tells
	agenttest.SameLines(t, f.WaitLines("data/out/se.log", 2), []string{"3 kettles", "2 lamps"})
	agenttest.SameLines(t, f.WaitLines("data/out/fr.log", 1), []string{"1 toaster"})
	if input.Close(); program.Wait() != nil {
		t.Fatal(log)
	}
	agenttest.Contains(t, log.String(), "accepted: 2 lamps", "agent stopped")
}
