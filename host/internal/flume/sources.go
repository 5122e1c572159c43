package flume

import (
	"maps"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"
)

var sourceTypes = map[string]converter{
	"spooldir": spooldirSource, "taildir": taildirSource, "exec": execSource, "seq": seqSource,
	"netcat": netcatSource, "netcatudp": netcatUDPSource, "http": httpSource, "avro": avroSource, "kafka": kafkaSource,
	"syslogtcp": syslogTCPSource, "syslogudp": syslogUDPSource, "multiport_syslogtcp": multiportSource,
}

func (a *agent) convertSource(c *component) []*block {
	c.open("source")
	if !c.convertAs(sourceTypes, "") {
		return []*block{c.block}
	}
	c.copy(asBatchSize, "batchSize")
	c.rename(asMillis(1), "backoffSleepIncrement", "backoff")
	c.rename(asMillis(100), "maxBackoffSleep", "max_backoff")
	channels := c.channelsOf(c.first("channels", "channel"))
	if len(channels) == 0 {
		c.disable(nil, "it has no channels")
	} else if c.find("channels") == nil {
		c.warn(c.find("channel"), "Flume reads only the spelling channels, but it applies here")
	}
	c.set("channels", links(channels))
	for _, member := range c.members("interceptors") {
		convertInterceptor(c, member)
	}
	addHostHeaders(c, channels)
	convertSelector(c, channels)
	blocks := []*block{c.block}
	if len(c.addresses) > 0 {
		blocks = onePerPort(c)
	}
	c.finish()
	return blocks
}

func links(channels []*channel) (all []link) {
	for _, ch := range channels {
		all = append(all, ch.link)
	}
	return all
}

func fileHeaders(c *component, names ...string) {
	for _, name := range names {
		c.copy(asBool, name)
		c.copy(asText, name+"Key")
	}
}

func spooldirSource(c *component) {
	c.need(asPath, "spoolDir", "spool_dir")
	c.copy(asBool, "recursiveDirectorySearch")
	c.copy(asRegex, "includePattern", "ignorePattern")
	c.copy(asChoice("oldest", "youngest", "random"), "consumeOrder")
	c.copy(asChoice("never", "immediate"), "deletePolicy")
	if c.choice("trackingPolicy", "rename") == "tracker_dir" {
		c.set("tracking_policy", "cursor")
		c.warn(c.find("trackingPolicy"), "Flume's markers are not read: move away the files that it has finished, or they are sent again")
	}
	c.copy(asText, "fileSuffix")
	c.copy(asMillis(10), "pollDelay")
	c.copy(asMillis(100), "maxBackoff")
	fileHeaders(c, "fileHeader", "basenameHeader")
	switch typeName(c.choice("deserializer", "line")) {
	case "line":
		c.rename(asCharset, "inputCharset", "charset")
		if p := c.first("deserializer.maxLineLength", "bufferMaxLineLength"); p != nil {
			c.warn(p, "left out: Flume splits a longer line, but here max_line_length cuts it, and is 1MiB")
		}
		c.copy(onlyUTF8, "deserializer.outputCharset")
	case "blob":
		c.set("whole_file", true)
		c.copy(asBytes(1, 32<<20), "deserializer.maxBlobLength")
	default:
		c.disable(c.find("deserializer"), "files are read as lines or whole, so this deserializer needs a source of your own")
	}
	c.omit("progress is kept in the source's cursor", "trackerDir")
	c.omit("bytes that are not text never stop the source", "decodeErrorPolicy")
}

func taildirSource(c *component) {
	var paths []string
	c.require("filegroups")
	for _, name := range unique(words(c.find("filegroups"))) {
		if c.find("filegroups."+name) == nil {
			c.warn(c.find("filegroups"), "%s is left out: there is no filegroups.%[1]s", name)
			continue
		}
		c.rename(asGlobs, "filegroups."+name, "paths")
		globs, headers := c.option("paths").([]string), map[string]string{}
		for key, p := range c.under("headers." + name) {
			headers[key], p.used = p.value, true
		}
		if len(headers) == 0 {
			paths = append(paths, globs...)
			continue
		}
		group := c.add("group")
		group.set("paths", globs)
		group.set("headers", headers)
	}
	if c.set("paths", paths); len(paths) == 0 {
		if c.unset("paths"); len(c.blocks) == 0 && !c.disabled {
			c.disable(nil, "it has no file group")
		}
	}
	positionFile(c)
	c.copy(asBool, "skipToEnd", "byteOffsetHeader")
	c.copy(asMillis(10), "idleTimeout")
	fileHeaders(c, "fileHeader")
	c.omit("positions are committed with the events", "writePosInterval")
	c.omit(needless, "maxBatchCount", "cachePatternMatching")
}

// positionFile names only a file that is there, as the agent reads it whenever it loads the config.
func positionFile(c *component) {
	const advice = "set position_file to Flume's position file, or every file is read from its start"
	if p := c.find("positionFile"); p == nil {
		c.warn(nil, "%s; Flume's default is ~/.flume/taildir_position.json", advice)
	} else if info, err := os.Stat(p.value); err != nil || !info.Mode().IsRegular() {
		c.warn(p, "left out, as this machine has no such file: where Flume has run, %s", advice)
	} else {
		c.copy(asPath, "positionFile")
	}
}

var shellSyntax = regexp.MustCompile(`['"\\|&;<>#]`)

func execSource(c *component) {
	c.need(asText, "command", "command")
	c.copy(asText, "shell")
	if command := c.get("command", ""); c.option("shell") == nil && shellSyntax.MatchString(command) {
		c.set("command", shellSyntax.ReplaceAllString(command, `\$0`))
		c.warn(c.find("command"), `as in Flume, quotes and operators reach the program as they are: to have them mean something, remove the backslashes and set shell = "/bin/sh -c"`)
	}
	c.copy(asBool, "restart", "logStdErr")
	c.copy(asMillis(1), "restartThrottle")
	c.copy(asCharset, "charset")
	c.omit("lines are sent as soon as the command pauses", "batchTimeout")
}

func seqSource(c *component) { c.copy(asInt(0, math.MaxInt64), "totalEvents") }

// addHostHeaders supplies what %[localhost] and %[IP] have become in the sinks of these channels.
func addHostHeaders(c *component, channels []*channel) {
	needed := map[string]bool{}
	for _, ch := range channels {
		for _, header := range ch.hostHeaders {
			needed[header] = true
		}
	}
	for _, header := range slices.Sorted(maps.Keys(needed)) {
		host := c.add("interceptor", "host")
		host.comments = []string{"For {" + header + "} in a sink."}
		host.set("host_header", header)
		host.set("use_ip", strings.HasSuffix(header, "ip"))
	}
}
