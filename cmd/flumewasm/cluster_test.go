package main_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/flumewasm/flumewasm/internal/agenttest"
	"github.com/flumewasm/flumewasm/internal/testtool/natscluster"
)

// clusterAgent runs a config of examples/cluster, with a sender that keeps it under load.
type clusterAgent struct {
	*agenttest.Folder
	process *agenttest.Process
	address string

	mu           sync.Mutex
	sent         int
	acknowledged []string
}

// clusterConfig returns an example with other servers and another name for its topic or stream.
func clusterConfig(t *testing.T, example string, servers []string, name string) string {
	content, err := os.ReadFile("../../examples/cluster/" + example)
	before, rest, _ := strings.Cut(string(content), `["127.0.0.1:`)
	_, after, found := strings.Cut(rest, "]")
	if !found {
		t.Fatal("the example names no servers: ", err)
	}
	list, _ := json.Marshal(servers)
	return strings.NewReplacer(`"logs"`, `"`+name+`"`, `${env("AGENT", "a")}`, "a").Replace(before + string(list) + after)
}

func startClusterAgent(t *testing.T, config string) *clusterAgent {
	a := &clusterAgent{address: agenttest.FreeAddress(t)}
	a.Folder = agenttest.New(t, strings.Replace(config, `env("LISTEN", "127.0.0.1:8081")`, `"`+a.address+`"`, 1))
	a.process = a.Spawn("run")
	return a
}

func (a *clusterAgent) load(ctx context.Context) {
	for pace := time.Tick(20 * time.Millisecond); ctx.Err() == nil && !a.process.Ended(); <-pace {
		lines := channelLines(a.sent, a.sent+100)
		for i := range lines {
			lines[i] = a.address + " " + lines[i]
		}
		if a.sent += len(lines); postToChannel(a.address, lines) {
			a.mu.Lock()
			a.acknowledged = append(a.acknowledged, lines...)
			a.mu.Unlock()
		}
	}
}

func (a *clusterAgent) progress() (acknowledged, delivered int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if info, err := os.Stat(a.Path("run/a/out.log")); err == nil {
		delivered = int(info.Size())
	}
	return len(a.acknowledged), delivered
}

// awaitClusterProgress waits until each agent has both acknowledged and delivered more events.
func awaitClusterProgress(t *testing.T, agents []*clusterAgent) {
	t.Helper()
	for _, a := range agents {
		acknowledged, delivered := a.progress()
		agenttest.Eventually(t, "each agent to take and deliver events", func() bool {
			nowAcknowledged, nowDelivered := a.progress()
			return nowAcknowledged >= acknowledged+1000 && nowDelivered > delivered
		})
	}
}

// clusterSurvives kills one of three agents under load, together with whatever harm kills.
func clusterSurvives(t *testing.T, config string, harm func()) {
	agents := []*clusterAgent{startClusterAgent(t, config), startClusterAgent(t, config), startClusterAgent(t, config)}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var senders sync.WaitGroup
	for _, a := range agents {
		a.process.WaitLog("agent started")
		senders.Go(func() { a.load(ctx) })
	}
	awaitClusterProgress(t, agents)
	harm()
	agents[0].process.Kill()
	awaitClusterProgress(t, agents[1:])
	stop()
	senders.Wait()

	var acknowledged, delivered []string
	for _, a := range agents {
		acknowledged = append(acknowledged, a.acknowledged...)
	}
	var times map[string]int
	size := -1
	agenttest.Eventually(t, "every acknowledged event", func() bool {
		_, second := agents[1].progress()
		_, third := agents[2].progress()
		if second+third == size {
			return false
		}
		size, delivered, times = second+third, nil, map[string]int{}
		for _, a := range agents {
			delivered = append(delivered, a.Lines("run/a/out.log")...)
		}
		for _, line := range delivered {
			times[line]++
		}
		return !slices.ContainsFunc(acknowledged, func(line string) bool { return times[line] == 0 })
	})
	for line := range times {
		var address string
		var n int
		if _, err := fmt.Sscanf(line, "%s line %d", &address, &n); err != nil || line != address+" "+channelLines(n, n+1)[0] {
			t.Fatalf("%q was never sent", line)
		}
	}
	t.Logf("all %d acknowledged events arrived, with %d duplicates and %d that were not acknowledged", len(acknowledged), len(delivered)-len(times), len(times)-len(acknowledged))
	agents[1].process.Stop()
	agents[2].process.Stop()
}

func TestClusterOnJetStreamLosesItsLeaderAndAnAgent(t *testing.T) {
	t.Parallel()
	servers := natscluster.New(t, 3, "")
	servers.API()
	clusterSurvives(t, clusterConfig(t, "jetstream.hcl", servers.Servers, "logs"), func() { servers.Kill(servers.Leader("logs")) })
}

// On the real cluster that KAFKA_BROKERS names, no broker is removed. The fake one causes more duplicates than Kafka would:
// its new leader cannot say where the last one's log ended, so the agents read that partition from its start.
func TestClusterOnKafkaLosesABrokerAndAnAgent(t *testing.T) {
	t.Parallel()
	k := newKafka(t)
	k.Create(k.name, 6, nil)
	clusterSurvives(t, clusterConfig(t, "kafka.hcl", k.Servers, k.name), func() {
		if fake := k.Cluster.Cluster; fake != nil {
			k.must(fake.RemoveNode(fake.LeaderFor(k.name, 0)))
		}
	})
}

func TestClusterChannelsWorkWithNoSinkAndWithNoSource(t *testing.T) {
	t.Parallel()
	brokers := fakeKafka(t, kfake.SeedTopics(1, "logs"), kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-256", "me", "secret"))
	for kind, options := range map[string]string{
		"kafka":     fmt.Sprintf("servers = [%q]\ntopic = \"logs\"\nsasl {\nmechanism = \"SCRAM-SHA-256\"\nusername = \"me\"\npassword = \"secret\"\n}", brokers.Servers[0]),
		"jetstream": fmt.Sprintf("servers = [%q]\nstream = \"logs\"\nreplicas = 1\ntoken = \"secret\"", natscluster.New(t, 1, "authorization { token: secret }").Servers[0]),
	} {
		t.Run(kind, func(t *testing.T) {
			declared := fmt.Sprintf("channel %q \"disk\" {\n%s\n}\n", kind, options)
			f := agenttest.New(t, channelSource+declared)
			f.Write("spool/a", channelText(channelLines(0, 3000)))
			f.Once()
			f.Write("agent.hcl", declared+channelSink)
			for range 2 {
				f.Once()
				agenttest.SameLines(t, f.Lines("out.log"), channelLines(0, 3000))
			}
			f.Write("agent.hcl", strings.Replace(declared, "servers", "tls {\nca_file = \"absent.pem\"\n}\nservers", 1))
			agenttest.Contains(t, f.Run("validate").Succeeds().Log(), "absent.pem")
			f.Run("run").Fails("channel.disk", "absent.pem")
			f.Write("agent.hcl", strings.Replace(declared, `"logs"`, `"two words"`, 1))
			f.Run("validate").Fails("agent.hcl", `"two words" must be`)
		})
	}
}
