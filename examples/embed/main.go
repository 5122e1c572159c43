// Command embed runs an agent inside a Go program, and hands it an event for each line of its input.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"

	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/host"
	"github.com/flumewasm/flumewasm/plugins"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	logger, err := zap.NewDevelopment(zap.IncreaseLevel(zap.InfoLevel), zap.AddStacktrace(zap.PanicLevel))
	if err != nil {
		return err
	}
	agent, err := host.Start(ctx, host.Options{
		Config:   "agent.hcl",
		Plugins:  plugins.Bundle(),
		CacheDir: os.Getenv("FLUMEWASM_CACHE_DIR"), // optional: it spares the next start the compiling
		Logger:   logger,
	})
	if err != nil {
		return err
	}
	return errors.Join(takeOrders(ctx, agent), agent.Stop(ctx))
}

// takeOrders reads lines such as "se 3 kettles".
func takeOrders(ctx context.Context, agent *host.Agent) error {
	lines := bufio.NewScanner(os.Stdin)
	for lines.Scan() {
		country, order, _ := strings.Cut(lines.Text(), " ")
		event := host.Event{Headers: map[string]string{"country": country}, Body: []byte(order)}
		if err := agent.Put(ctx, "orders", event); err != nil {
			return err
		}
		// The event is on disk now. If the program dies, its next run delivers it.
		fmt.Println("accepted:", order)
	}
	return lines.Err()
}
