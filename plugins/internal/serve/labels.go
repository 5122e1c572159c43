package serve

import (
	"iter"
	"strings"

	"github.com/flumewasm/flumewasm/plugins/internal/intake"
	sdk "github.com/flumewasm/flumewasm/sdk/go"
)

// Labels are the headers that events get from their request.
type Labels struct {
	CopyHeaders      []string `option:"copy_headers" help:"HTTP headers that become headers of each event, under the names written here."`
	ClientIPHeader   string   `option:"client_ip_header" help:"The name of a header to set to the sender's IP address."`
	ClientNameHeader string   `option:"client_name_header" help:"The name of a header to set to the name of the sender's token or certificate."`
}

func peerIP(r *sdk.Request) []byte { return intake.IP([]byte(r.Peer)) }

func (l *Labels) copied(r *sdk.Request) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		for _, name := range l.CopyHeaders {
			if value, ok := r.Headers.Get(strings.ToLower(name)); ok && !yield(name, value) {
				return
			}
		}
	}
}

func (l *Labels) label(b *sdk.Batch, r *sdk.Request) {
	for name, value := range l.copied(r) {
		b.SetHeader(name, value)
	}
	if l.ClientIPHeader != "" {
		b.SetHeader(l.ClientIPHeader, peerIP(r))
	}
	if l.ClientNameHeader != "" {
		b.SetHeader(l.ClientNameHeader, []byte(r.Client))
	}
}
