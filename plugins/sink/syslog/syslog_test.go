package syslog

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/flumewasm/flumewasm/abi"
	"github.com/flumewasm/flumewasm/sdk/go/sdktest"
)

// server keeps what each connection was sent.
type server struct {
	connections []string
	hungUp      bool // on the latest
}

func (s *server) endpoint() *sdktest.Resource {
	return &sdktest.Resource{Info: abi.Pairs(nil).AddString("protocol", "tcp"), Open: func(abi.Pairs) (*sdktest.Resource, error) {
		s.connections, s.hungUp = append(s.connections, ""), false
		return &sdktest.Resource{
			Read: func([]byte, int64) (int, error) { return 0, map[bool]error{true: io.EOF, false: abi.Again}[s.hungUp] },
			Write: func(p []byte) error {
				s.connections[len(s.connections)-1] += string(p)
				return nil
			},
		}, nil
	}}
}

func TestMessages(t *testing.T) {
	full := map[string]string{
		"Facility": "20", "Severity": "WARN", "timestamp": "1709618828009", "host": "web1",
		"app_name": "shop", "proc_id": "77", "msg_id": "PAY", "structured_data": `[a@1 k="v"]`,
	}
	odd := map[string]string{
		"Facility": "24", "Severity": "x7", "timestamp": "-1", "host": "a b\n<1>", "app_name": "é[1]:", "structured_data": "[a] forged",
	}
	for _, c := range []struct {
		options sdktest.Options
		headers map[string]string
		want    string
	}{
		{sdktest.Options{}, full, `69 <164>1 2024-03-05T06:07:08.009+00:00 web1 shop 77 PAY [a@1 k="v"] a` + "\nb"},
		{sdktest.Options{"rfc": "3164", "framing": "newline"}, full, "<164>Mar  5 06:07:08 web1 shop[77]: a#012b\n"},
		{sdktest.Options{"framing": "newline", "template": "{msg_id}!", "facility": "local7", "severity": 0, "app_name": "x", "time_zone": "Asia/Kolkata"},
			map[string]string{"timestamp": "1709618828009", "msg_id": "m"}, "<184>1 2024-03-05T11:37:08.009+05:30 agent.test x - m - m!\n"},
		{sdktest.Options{"framing": "newline"}, odd, "<14>1 1969-12-31T23:59:59.999+00:00 a_b_<1> __[1]: - - - a#012b\n"},
		{sdktest.Options{"rfc": "3164", "framing": "newline"}, odd, "<14>Dec 31 23:59:59 a_b_<1> ___1__: a#012b\n"},
	} {
		var s server
		if c.options["address"] = s.endpoint(); c.options["time_zone"] == nil {
			c.options["time_zone"] = "UTC"
		}
		sink := sdktest.NewSink(t, "syslog", c.options)
		sink.Events = []sdktest.Event{{Body: "a\nb", Headers: c.headers}}
		if err := sink.Run(); err != nil || !slices.Equal(s.connections, []string{c.want}) {
			t.Errorf("got %q, %v\nwant %q", s.connections, err, c.want)
		}
	}
}

func TestNothingIsWrittenToAConnectionThatTheServerHasClosed(t *testing.T) {
	var s server
	sink := sdktest.NewSink(t, "syslog", sdktest.Options{"address": s.endpoint()})
	for _, body := range []string{"first", "second"} {
		sink.Events = sdktest.Events(body)
		if err := sink.Run(); err != nil {
			t.Fatal(err)
		}
		s.hungUp = true
	}
	if len(s.connections) != 2 || !strings.HasSuffix(s.connections[0], "first") || !strings.HasSuffix(s.connections[1], "second") {
		t.Fatalf("got %q", s.connections)
	}
}

func TestAnUnknownLevelIsRefused(t *testing.T) {
	err := sdktest.Validate(t, "sink", "syslog", sdktest.Options{"address": new(server).endpoint(), "facility": "local8", "severity": 8})
	if err == nil || !strings.Contains(err.Error(), "facility: write 0 to 23") || !strings.Contains(err.Error(), "severity: write 0 to 7") {
		t.Fatal(err)
	}
}
