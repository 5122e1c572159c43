package config

import (
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"go.uber.org/zap"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/channel"
	"github.com/flumewasm/flumewasm/channel/file"
	"github.com/flumewasm/flumewasm/channel/memory"
	"github.com/flumewasm/flumewasm/host/internal/options"
)

// Channel is a channel that is not open yet.
type Channel struct {
	Name, Type          string
	TransactionCapacity int
	Open                func(Hooks) (channel.Channel, error)

	// At most one of these is set.
	Memory *memory.Config // its events end with the process
	File   *file.Config   // it is a channel.CursorStore

	Fingerprint Fingerprint
	options     *options.Block
	absentKey   error // File then lacks its keys, and Open fails
}

// Hooks is how an open channel reports.
type Hooks struct {
	Logger *zap.Logger
	OnSync func(time.Duration)
}

type channelType struct {
	options []abi.Option
	// read fills in c and opens nothing. An error that begins with an option's name and a colon is shown there.
	read func(l *loader, c *Channel, o *options.Block) error
}

var channelTypes = map[string]channelType{
	"file":      {fileOptions, readFileChannel},
	"jetstream": {jetStreamOptions, readJetStreamChannel},
	"kafka":     {kafkaOptions, readKafkaChannel},
	"memory":    {memoryOptions, readMemoryChannel},
}

var (
	transactionCapacityOption = abi.Option{Name: "transaction_capacity", Type: abi.TypeInt, Default: "10000", Min: "1",
		Help: "The most events in one transaction. A smaller capacity lowers the default."}
	keepAliveOption = abi.Option{Name: "keep_alive", Type: abi.TypeDuration, Default: "3s",
		Help: "How long a commit waits for room, or a take for events, before it tries again."}
)

func (l *loader) readChannel(block *hclsyntax.Block) {
	c := &Channel{Type: block.Labels[0], Name: block.Labels[1]}
	t, known := channelTypes[c.Type]
	if !known {
		l.Errorf(block.LabelRanges[0], "Unknown channel type", "There is no channel type %q. %s",
			c.Type, options.Suggest(c.Type, slices.Collect(maps.Keys(channelTypes))))
		return
	}
	mistakes := len(l.Diags)
	if c.options = l.Decode(block, t.options); len(l.Diags) > mistakes {
		return
	}
	if err := t.read(l, c, c.options); err != nil {
		l.refuse(c.options, t.options, err, c.options.Def, "Invalid channel")
		return
	}
	c.Fingerprint = fingerprint(c.Fingerprint, c.Type, c.options.Encode(t.options, nil))
	l.config.Channels = append(l.config.Channels, c)
}

func transactionCapacity(o *options.Block) int {
	if o.Written("transaction_capacity") {
		return int(o.Int("transaction_capacity"))
	}
	return int(min(o.Int("transaction_capacity"), o.Int("capacity")))
}
