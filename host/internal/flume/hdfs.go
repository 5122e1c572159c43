package flume

import (
	"cmp"
	"net/url"
	"path"
	"regexp"
	"strconv"
	"strings"
)

var remoteFolder = regexp.MustCompile(`^(\w+)://(?:[^/]*@)?([^/]*)`)

// hdfsSink becomes the sink for the file system that its path names.
func hdfsSink(c *component) {
	folder, scheme, server := c.require("hdfs.path"), "", ""
	if m := remoteFolder.FindStringSubmatch(folder); strings.HasPrefix(strings.ToLower(folder), "file:") {
		folder, scheme = "/"+strings.TrimLeft(folder[len("file:"):], "/"), "file"
	} else if m != nil {
		folder, scheme, server = "/"+folder[len(m[0]):], strings.ToLower(m[1]), m[2]
	}
	compression, extension := hdfsCompression(c)
	template := fromEscapes(c, folder+"/"+c.get("hdfs.filePrefix", "FlumeData")+c.get("hdfs.fileSuffix", extension))
	switch scheme {
	case "hdfs", "webhdfs", "swebhdfs":
		toWebHDFS(c, scheme, server, template)
	case "s3", "s3a", "s3n":
		toS3(c, server, template)
	default:
		toLocalFiles(c, scheme, template)
	}
	if serializer(c, "serializer"); compression != "" && c.option("format") == "avro" {
		c.disable(c.find("hdfs.codeC"), `an Avro file compresses its own blocks: set compression = "deflate", and correct the extension`)
	} else if compression != "" {
		c.set("compression", compression)
	}
	hdfsTime(c)
	c.omit(needless, "hdfs.threadsPoolSize", "hdfs.rollTimerPoolSize", "hdfs.callTimeout", "hdfs.closeTries", "hdfs.retryInterval", "hdfs.minBlockReplicas")
	c.omit("there is no Kerberos", "hdfs.kerberosPrincipal", "hdfs.kerberosKeytab", "hdfs.proxyUser")
}

func toLocalFiles(c *component, scheme, template string) {
	c.become("file")
	switch p := c.find("hdfs.path"); {
	case scheme == "" && p != nil:
		c.warn(p, "this is taken as a local folder; if Flume wrote to a cluster, put hdfs://NAMENODE before it and import again")
	case scheme != "" && scheme != "file":
		c.disable(p, "there is no sink for %s: this one writes the same files to a local or mounted folder", scheme)
	}
	c.rename(func(string) (any, error) { return asPathTemplate(template) }, "hdfs.path", "path")
	hdfsRolling(c, 1000)
}

var plainFolders = regexp.MustCompile(`^(?:/[\w.=-]+)*/`)

// setLocation puts the fixed folders of a template behind the URL, which bounds the grant, and the rest in option.
func setLocation(c *component, base url.URL, option, template string) {
	template = path.Clean(template)
	fixed := plainFolders.FindString(template)
	if base.Hostname() == "" {
		c.disable(c.find("hdfs.path"), "it names no server, so complete url")
	}
	c.rename(func(string) (any, error) {
		return asURL(base.Scheme + "://" + base.Host + base.Path + strings.TrimSuffix(fixed, "/"))
	}, "hdfs.path", "url")
	c.set(option, template[len(fixed):])
}

func toWebHDFS(c *component, scheme, server, template string) {
	base := url.URL{Scheme: "http", Host: server, Path: "/webhdfs/v1"}
	port := "9870"
	if scheme == "swebhdfs" {
		base.Scheme, port = "https", "9871"
	}
	if written := base.Port(); scheme == "hdfs" || written == "" {
		base.Host = strings.TrimSuffix(server, ":"+written) + ":" + port
	}
	setLocation(c, base, "path", template)
	c.set("username", c.get("hdfs.proxyUser", "flume"))
	c.warn(c.find("hdfs.path"), "the sink speaks WebHDFS: check username, and the name node's HTTP address in url, and list the data nodes in redirect_origins")
	if p := c.find("hdfs.kerberosPrincipal"); p != nil {
		c.disable(p, "there is no Kerberos, so use a delegation token or a gateway")
	}
	hdfsRolling(c, 10_000)
	c.set("roll_interval", cmp.Or(c.option("roll_interval"), "0s"))
}

func toS3(c *component, bucket, template string) {
	const region = "us-east-1"
	c.become("s3")
	setLocation(c, url.URL{Scheme: "https", Host: bucket + ".s3." + region + ".amazonaws.com"}, "key", template)
	auth := c.add("auth")
	auth.set("type", "aws")
	auth.set("region", region)
	c.warn(c.find("hdfs.path"), "Hadoop's settings are not read: check the region in url and auth. Credentials come from the usual AWS chain")
	roll := func(convert format, name, option string) {
		if isZero(c.get(name, "")) {
			c.warn(c.find(name), "left out: an object always ends at %s", option)
		} else {
			c.rename(convert, name, option)
		}
	}
	roll(asNumber(1, 3600, "s", func(n int64) any { return duration(1000 * n) }), "hdfs.rollInterval", "roll_interval")
	roll(asBytes(1<<10, 128<<20), "hdfs.rollSize", "roll_size")
	roll(asBatchSize, "hdfs.rollCount", "batch_size")
	c.omit("each transaction stores whole objects, of at most the channel's transaction_capacity",
		"hdfs.batchSize", "hdfs.idleTimeout", "hdfs.maxOpenFiles", "hdfs.inUsePrefix", "hdfs.inUseSuffix", "hdfs.emptyInUseSuffix")
}

func hdfsCompression(c *component) (compression, extension string) {
	if c.choice("hdfs.writeFormat", "text") != "text" {
		c.warn(c.find("hdfs.writeFormat"), "left out: only a SequenceFile has one")
	}
	switch c.choice("hdfs.fileType", "sequencefile") {
	case "datastream":
		return "", ""
	case "compressedstream":
	default:
		c.warn(c.find("hdfs.fileType"), `there is no SequenceFile, which is Flume's default: the files are text, or with format = "avro", Avro`)
	}
	switch codec := c.choice("hdfs.codeC", ""); {
	case codec == "":
		return "", ""
	case strings.Contains(codec, "zst"):
		return "zstd", ".zst"
	case !strings.Contains(codec, "gzip"):
		c.warn(c.find("hdfs.codeC"), "gzip stands in, as there are only gzip and zstd")
	}
	return "gzip", ".gz"
}

func hdfsRolling(c *component, maxOpenFiles int64) {
	c.copy(asBatchSize, "hdfs.batchSize")
	c.setOr(asPeriod, "hdfs.rollInterval", "roll_interval", "30s")
	if !isZero(c.get("hdfs.rollSize", "")) {
		c.setOr(asBytes(1, maxBytes), "hdfs.rollSize", "roll_size", "1KiB")
	}
	c.setOr(asCount, "hdfs.rollCount", "roll_count", int64(10))
	c.copy(asPeriod, "hdfs.idleTimeout")
	c.copy(asInt(1, maxOpenFiles), "hdfs.maxOpenFiles")
	c.copy(asText, "hdfs.inUsePrefix", "hdfs.inUseSuffix")
	if c.enabled("hdfs.emptyInUseSuffix") {
		c.set("in_use_suffix", "")
	}
}

func hdfsTime(c *component) {
	c.copy(asZone, "hdfs.timeZone")
	c.rename(asBool, "hdfs.useLocalTimeStamp", "use_local_timestamp")
	if !c.enabled("hdfs.round") {
		c.omit("it has no effect without hdfs.round = true", "hdfs.roundValue", "hdfs.roundUnit")
		return
	}
	unit, most := "s", int64(60)
	switch c.choice("hdfs.roundUnit", "second") {
	case "second":
	case "minute":
		unit = "m"
	case "hour":
		unit, most = "h", 24
	default:
		c.warn(c.find("hdfs.roundUnit"), "as in Flume, time is not rounded, because this is not second, minute or hour")
		return
	}
	c.setOr(asNumber(1, most, unit, func(n int64) any { return strconv.FormatInt(n, 10) + unit }), "hdfs.roundValue", "round", "1"+unit)
}
