package main_test

import (
	"os"
	"testing"

	"github.com/flumewasm/flumewasm/internal/agenttest"
)

func TestMain(m *testing.M) { os.Exit(agenttest.Main(m)) }
