package flume

import (
	"cmp"
	"math"
	"path"
	"strings"
)

type channel struct {
	link
	hostHeaders []string // that the paths of its sinks need
}

var channelTypes = map[string]converter{"memory": memoryChannel, "file": fileChannel, "spillablememory": spillableChannel, "kafka": kafkaChannel}

// convertChannel always gives a channel, so that the sources and sinks around it can stay.
func (a *agent) convertChannel(c *component) []*block {
	c.open("channel")
	a.channels[c.name] = &channel{link: c.link()}
	c.convertAs(channelTypes, "")
	if c.finish(); !c.disabled {
		return []*block{c.block}
	}
	converted := c.block
	c.block = &block{kind: "channel", labels: []string{"file", c.labels[1]}}
	for _, nested := range converted.blocks {
		if nested.kind == "encryption" {
			c.blocks = append(c.blocks, nested)
		}
	}
	c.warn(nil, "a file channel stands in, which starts empty and is not shared with other agents")
	return []*block{converted, c.block}
}

// channelsOf resolves a list of channels' names.
func (c *component) channelsOf(list *property) (channels []*channel) {
	for _, name := range unique(words(list)) {
		if ch := lookUp(c, list, "channel", c.agent.channels, name); ch != nil {
			channels = append(channels, ch)
		}
	}
	return channels
}

func lookUp[T any](c *component, list *property, kind string, known map[string]*T, name string) *T {
	for _, spelling := range []string{name, strings.ToLower(name), strings.ToUpper(name)} {
		if found := known[spelling]; found != nil {
			if spelling != name {
				c.warn(list, "Flume reads only the spelling %s, but it applies here", spelling)
			}
			return found
		}
	}
	c.warn(list, "%s is left out: the agent has no such %s", name, kind)
	return nil
}

func capacities(c *component, name string, ourDefault int64) {
	c.rename(asInt(1, math.MaxInt32), name, "capacity")
	capacity, _ := c.option("capacity").(int64)
	c.copy(asInt(1, min(cmp.Or(capacity, ourDefault), 1<<24)), "transactionCapacity")
	c.copy(asNumber(0, math.MaxInt32, "s", func(n int64) any { return duration(1000 * n) }), "keep-alive")
}

func memoryChannel(c *component) {
	capacities(c, "capacity", 100_000)
	c.copy(asBytes(0, maxBytes), "byteCapacity")
	c.copy(asInt(0, 99), "byteCapacityBufferPercentage")
	if capacity, _ := c.option("capacity").(int64); capacity > 100_000 && c.option("byte_capacity") == nil {
		c.warn(c.find("capacity"), "the channel also stops at byte_capacity, which is 32MiB here and most of the heap in Flume: raise it to hold this many events")
	}
}

func fileChannel(c *component) {
	capacities(c, "capacity", 1_000_000)
	channelFiles(c)
}

func spillableChannel(c *component) {
	if c.get("overflowCapacity", "") == "0" {
		c.become("memory")
		capacities(c, "memoryCapacity", 100_000)
		c.copy(asBytes(0, maxBytes), "byteCapacity")
		return
	}
	c.become("file")
	c.warn(c.find("type"), "it becomes a file channel, which keeps every event on disk")
	c.set("capacity", int64(100_000_000))
	capacities(c, "overflowCapacity", 100_000_000)
	channelFiles(c)
	c.omit("a file channel has no part in memory",
		"memoryCapacity", "overflowTimeout", "overflowDeactivationThreshold", "byteCapacity", "byteCapacityBufferPercentage", "avgEventSize")
}

func channelFiles(c *component) {
	c.warn(nil, "the events in Flume's channel files are not read: let Flume drain this channel before you switch")
	c.copy(asOwnFolders, "dataDirs")
	c.copy(asOwnFolder("checkpoint"), "checkpointDir")
	if c.enabled("useDualCheckpoints") {
		c.set("use_dual_checkpoints", true)
		c.copy(asOwnFolder("backup"), "backupCheckpointDir")
	}
	c.copy(asMillis(1), "checkpointInterval")
	c.copy(asBool, "checkpointOnClose")
	c.copy(asBytes(1<<10, 2<<30), "maxFileSize")
	c.copy(asBytes(0, maxBytes), "minimumRequiredSpace")
	if c.choice("fsyncPerTransaction", "true") != "true" {
		c.warn(c.find("fsyncPerTransaction"), "left out: every commit is synced")
	}
	c.omit("every commit is synced", "fsyncInterval")
	c.omit(needless, "use-fast-replay", "use-log-replay-v1", "compressBackupCheckpoint", "write-timeout")
	if key := c.find("encryption.activeKey"); key != nil {
		encryption := c.add("encryption")
		encryption.set("active_key", "first")
		encryption.set("keys", map[string]string{"first": c.labels[1] + ".key"})
		c.warn(key, "a Java keystore cannot be read, and the agent does not start without a key: run `openssl rand -hex 32 > %s.key`", c.labels[1])
		c.omit("the key is a file of its own", "encryption.")
	}
}

const needless = "it tunes a part of Flume that has no counterpart here, so nothing needs doing"

// asOwnFolder stays on the same disk, and out of the way of Flume's files.
func asOwnFolder(name string) format {
	return func(text string) (any, error) { return asPath(path.Join(text, "flumewasm-"+name)) }
}

func asOwnFolders(text string) (any, error) {
	var folders []string
	var warning error
	for _, folder := range splitAtCommas(text) {
		value, err := asOwnFolder("data")(folder)
		folders, warning = append(folders, value.(string)), cmp.Or(warning, err)
	}
	return unique(folders), warning
}

func splitAtCommas(text string) (parts []string) {
	for part := range strings.SplitSeq(text, ",") {
		if part = strings.TrimSpace(part); part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}
