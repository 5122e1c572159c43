package main_test

import (
	"crypto/tls"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/flumewasm/flumewasm/internal/agenttest"
	"github.com/flumewasm/flumewasm/internal/testtool"
	"github.com/flumewasm/flumewasm/internal/testtool/certs"
)

func syslogSource(name, options string) string {
	return fmt.Sprintf("source \"syslog\" %q {\nchannels = [channel.c]\n%s\n}\n", name, options)
}

const (
	syslogLoopback  = "listen = \"127.0.0.1:0\"\n"
	syslogServerTLS = "tls {\ncert_file = \"server.pem\"\nkey_file = \"server.key\"\nca_file = \"ca.pem\"\n}\n"
)

// startRsyslog runs it on the given rules alone, away from the machine's log socket.
func startRsyslog(t *testing.T, f *agenttest.Folder, rules string) {
	t.Helper()
	f.Write("rsyslog.conf", strings.ReplaceAll(`global(workDirectory="DIR" processInternalMessages="on" defaultNetstreamDriverCAFile="DIR/ca.pem"
defaultNetstreamDriverCertFile="DIR/rsyslog.pem" defaultNetstreamDriverKeyFile="DIR/rsyslog.key")
`+rules, "DIR", f.Dir))
	cmd := exec.CommandContext(t.Context(), testtool.Need(t, "rsyslogd"), "-n", "-iNONE", "-f", f.Path("rsyslog.conf"))
	cmd.Stderr = t.Output()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the end of the test kills it
}

func TestSyslogFromLogger(t *testing.T) {
	t.Parallel()
	f := agenttest.New(t, netScreen+syslogSource("tcp", syslogLoopback)+syslogSource("udp", syslogLoopback+`protocol = "udp"`)+
		syslogSource("stream", "listen = \"s\"\nprotocol = \"unix\"")+syslogSource("gram", "listen = \"g\"\nprotocol = \"unixgram\""))
	agent := f.Start()
	_, tcp, _ := net.SplitHostPort(netAddress(t, agent, "tcp"))
	_, udp, _ := net.SplitHostPort(netAddress(t, agent, "udp"))
	hostname, _ := os.Hostname()
	short, _, _ := strings.Cut(hostname, ".")
	for i, c := range [][3]string{
		{"-n 127.0.0.1 -T -P " + tcp, "café", hostname + "||"},
		{"-n 127.0.0.1 -T --octet-count --msgid M --sd-id a@1 --sd-param k=\"v\" -P " + tcp, "two\nlines", hostname + "|M|v"},
		{"-n 127.0.0.1 -T --rfc3164 -P " + tcp, "old: style", short + "||"},
		{"-n 127.0.0.1 -d -P " + udp, "datagram", hostname + "||"},
		{"-n 127.0.0.1 -d --rfc3164 -P " + udp, "old datagram", short + "||"},
		{"-u s", "local stream", "||"},
		{"-u g", "local datagram", "||"},
	} {
		before := time.Now().Truncate(time.Second).UnixMilli()
		netRun(t, f, "", "logger", append(strings.Fields(c[0]), "--socket-errors=on", "-p", "local3.err", "-t", "shop", c[1])...)
		got := netEvents(t, agent, i+1)[i:]
		agenttest.SameLines(t, netFields(got, "Facility", "Severity", "app_name", "host", "msg_id", "sd.a@1.k"), []string{c[1] + "|19|3|shop|" + c[2]})
		if millis, _ := strconv.ParseInt(got[0].Headers["timestamp"], 10, 64); millis < before || millis > time.Now().UnixMilli() {
			t.Errorf("%s: the timestamp is %d ms from when it was sent", c[0], millis-before)
		}
	}
}

func TestSyslogFromRsyslogPlainAndOverMutualTLS(t *testing.T) {
	t.Parallel()
	f := agenttest.New(t, netScreen+syslogSource("plain", syslogLoopback)+syslogSource("secure", syslogLoopback+syslogServerTLS))
	ca := certs.New(t, f.Dir)
	ca.Issue("server")
	ca.Issue("rsyslog")
	agent, lines := f.Start(), netNumbered("line ", 500)
	_, plain, _ := net.SplitHostPort(netAddress(t, agent, "plain"))
	_, secure, _ := net.SplitHostPort(netAddress(t, agent, "secure"))
	f.Write("app.log", strings.Join(lines, "\n")+"\n")
	startRsyslog(t, f, `module(load="imfile")
input(type="imfile" file="DIR/app.log" tag="app:" severity="warning" ruleset="out")
ruleset(name="out") {
  action(type="omfwd" target="127.0.0.1" port="`+plain+`" protocol="tcp")
  action(type="omfwd" target="127.0.0.1" port="`+secure+`" protocol="tcp" template="RSYSLOG_SyslogProtocol23Format" tcp_framing="octet-counted"
    streamDriver="gtls" streamDriverMode="1" streamDriverAuthMode="x509/name" streamDriverPermittedPeers="localhost")
}
*.* action(type="omfile" file="DIR/own.log")`)
	var want []string
	for _, line := range lines {
		want = append(want, line+"|app|4", line+"|app|4")
	}
	got := netFields(netEvents(t, agent, len(want)), "app_name", "Severity")
	agenttest.SameLines(t, slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want)))
}

func TestSyslogSinkToRsyslog(t *testing.T) {
	t.Parallel()
	f := agenttest.New(t, "")
	certs.New(t, f.Dir).Issue("rsyslog")
	startRsyslog(t, f, `module(load="imtcp")
input(type="imtcp" address="127.0.0.1" port="0" listenPortFileName="DIR/port" ruleset="in")
template(name="fields" type="string" string="%protocol-version%|%pri-text%|%timereported:1:15%|%hostname%|%app-name%|%procid%|%structured-data%|%msg%\n")
ruleset(name="in") { action(type="omfile" file="DIR/out.log" template="fields") }
*.* action(type="omfile" file="DIR/own.log")`)
	agenttest.Eventually(t, "rsyslog's port", func() bool { return f.Read("port") != "" })
	sink := "sink \"syslog\" %[1]q {\nchannel = channel.%[1]s\naddress = \"127.0.0.1:%s\"\ntime_zone = \"UTC\"\n%s\n}\nchannel \"memory\" %[1]q {}\n"
	port := strings.TrimSpace(f.Read("port"))
	f.Write("agent.hcl", "source \"syslog\" \"in\" {\nchannels = [channel.new, channel.old]\n"+syslogLoopback+"}\n"+
		fmt.Sprintf(sink, "new", port, "")+fmt.Sprintf(sink, "old", port, "rfc = \"3164\"\nframing = \"newline\""))
	message := "<165>1 2024-03-05T06:07:08.009Z web1 shop 77 PAY [a@1 k=\"v\"] paid\n<0>forged"
	netSend(t, netDial(t, "tcp", netAddress(t, f.Start(), "in")), strconv.Itoa(len(message))+" "+message)
	agenttest.SameLines(t, slices.Sorted(slices.Values(f.WaitLines("out.log", 2))), []string{
		"0|local4.notice|Mar  5 06:07:08|web1|shop|77|-| paid#012<0>forged",
		`1|local4.notice|Mar  5 06:07:08|web1|shop|77|[a@1 k="v"]|paid#012<0>forged`,
	})
}

func TestSyslogSinkKeepsItsEventsUntilItsCertificateIsAccepted(t *testing.T) {
	t.Parallel()
	server := agenttest.New(t, netScreen+syslogSource("in", syslogLoopback+syslogServerTLS))
	ca := certs.New(t, server.Dir)
	ca.Issue("server")
	ca.Issue("edge")
	collector := server.Start()
	config := func(certificate string) string {
		return fmt.Sprintf(`
source "spooldir" "in" {
  spool_dir = "spool"
  channels  = [channel.disk]
}
channel "file" "disk" {}
sink "syslog" "out" {
  channel = channel.disk
  address = %q
  backoff = "1ms"
  tls {
    ca_file = %q
    %s
  }
}`, netAddress(t, collector, "in"), server.Path("ca.pem"), certificate)
	}
	edge := agenttest.New(t, config(""))
	edge.Write("spool/a.log", "a\nb\n")
	edge.Run("run", "--once").Fails("certificate required")
	edge.Write("agent.hcl", config(fmt.Sprintf("cert_file = %q\nkey_file = %q", server.Path("edge.pem"), server.Path("edge.key"))))
	edge.Once()
	agenttest.SameLines(t, netFields(netEvents(t, collector, 2), "Severity"), []string{"a|6", "b|6"})
}

func TestSyslogSlowsItsSenderForASmallChannel(t *testing.T) {
	t.Parallel()
	agent := agenttest.New(t, strings.Replace(netScreen, "{}", "{\ncapacity = 2\n}", 1)+syslogSource("in", syslogLoopback)).Start()
	conn, lines := netDial(t, "tcp", netAddress(t, agent, "in")), netNumbered("line ", 1000)
	netSend(t, conn, "<14>"+strings.Join(lines, "\n<14>"))
	conn.Close()
	agenttest.SameLines(t, netFields(netEvents(t, agent, len(lines))), lines)
}

func TestSyslogHoldsBackOnlyTheTenantThatIsOverItsQuota(t *testing.T) {
	t.Parallel()
	f := agenttest.New(t, netScreen+syslogSource("in", syslogLoopback+syslogServerTLS+"tenant_from_client = true")+httpTenants)
	ca := certs.New(t, f.Dir)
	ca.Issue("server")
	agent, want := f.Start(), []string{"1|slow", "2|fast", "3|fast"}
	conns := map[string]net.Conn{}
	for _, tenant := range []string{"slow", "fast"} {
		config := ca.Config(tenant)
		config.ServerName = "localhost"
		conns[tenant] = tls.Client(netDial(t, "tcp", netAddress(t, agent, "in")), config)
	}
	for i, step := range want {
		body, tenant, _ := strings.Cut(step, "|")
		netSend(t, conns[tenant], "<14>"+body+"\n")
		netEvents(t, agent, i+1)
		netSend(t, conns["slow"], "<14>held back\n")
	}
	agenttest.SameLines(t, netFields(netEvents(t, agent, 3), "tenant"), want)
}
