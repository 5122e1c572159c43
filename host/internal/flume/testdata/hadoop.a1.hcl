# Converted from the Flume agent a1.

source "seq" "r1" {
  channels = [channel.c1]

  # For {agent_host} in a sink.
  interceptor "host" {
    host_header = "agent_host"
    use_ip      = false
  }
}

channel "memory" "c1" {}

# WARNING: a1.sinks.k1.hdfs.path = hdfs://namenode.example:8020/flume/%{topic}/dt=%Y%m%d: the sink speaks
#   WebHDFS: check username, and the name node's HTTP address in url, and list the data nodes in redirect_origins.
# WARNING: a1.sinks.k1.hdfs.callTimeout = 60000: left out: it tunes a part of Flume that has no counterpart
#   here, so nothing needs doing.
sink "hdfs" "k1" {
  channel             = channel.c1
  url                 = "http://namenode.example:9870/webhdfs/v1/flume"
  path                = "{topic}/dt=%Y%m%d/FlumeData"
  username            = "flume"
  roll_size           = "1KiB"
  roll_count          = 10
  roll_interval       = "0s"
  use_local_timestamp = true
}

# WARNING: k2: there is no SequenceFile, which is Flume's default: the files are text, or with format = "avro",
#   Avro.
# WARNING: k2: %Q is left out: it means nothing in Flume.
# WARNING: k2: %[localhost] becomes the header agent_host, which a host interceptor sets in the sources of this
#   channel.
# WARNING: a1.sinks.k2.hdfs.path = /archive/%y-%m-%d%Q: this is taken as a local folder; if Flume wrote to a
#   cluster, put hdfs://NAMENODE before it and import again.
# WARNING: a1.sinks.k2.hdfs.timeZone = PST: left out: set time_zone to an IANA name, such as
#   "America/Los_Angeles".
# WARNING: a1.sinks.k2.hdfs.roundValue = 5: left out: it has no effect without hdfs.round = true.
sink "file" "k2" {
  channel       = channel.c1
  path          = "/archive/%y-%m-%d/{agent_host}"
  roll_interval = "30s"
  roll_size     = "1KiB"
  roll_count    = 10
  in_use_suffix = ""
}

# WARNING: a1.sinks.k3.serializer.compressionCodec = snappy: deflate stands in, which every Avro reader has.
sink "file" "k3" {
  channel       = channel.c1
  path          = "/archive/avro/FlumeData.avro"
  roll_interval = "30s"
  roll_count    = 100000
  format        = "avro"
  compression   = "deflate"
}

# WARNING: a1.sinks.k4.hdfs.path = swebhdfs://secure.example:50470/%Y: the sink speaks WebHDFS: check username,
#   and the name node's HTTP address in url, and list the data nodes in redirect_origins.
# WARNING: a1.sinks.k4.hdfs.kerberosPrincipal = flume/_HOST@EXAMPLE: the sink is commented out: there is no
#   Kerberos, so use a delegation token or a gateway.
# sink "hdfs" "k4" {
#   channel       = channel.c1
#   url           = "https://secure.example:50470/webhdfs/v1"
#   path          = "%Y/FlumeData"
#   username      = "flume"
#   roll_interval = "30s"
#   roll_size     = "1KiB"
#   roll_count    = 10
# }

# WARNING: a1.sinks.k5.hdfs.path = (hidden): Hadoop's settings are not read: check the region in url and auth.
#   Credentials come from the usual AWS chain.
# WARNING: a1.sinks.k5.hdfs.rollCount = 0: left out: an object always ends at batch_size.
# WARNING: a1.sinks.k5.hdfs.batchSize = 100: left out: each transaction stores whole objects, of at most the
#   channel's transaction_capacity.
sink "s3" "k5" {
  channel       = channel.c1
  url           = "https://shop-logs.s3.us-east-1.amazonaws.com/web/raw"
  key           = "%Y/%m/FlumeData.gz"
  roll_interval = "5m"
  roll_size     = "64MiB"
  compression   = "gzip"

  auth {
    type   = "aws"
    region = "us-east-1"
  }
}

# WARNING: a1.sinks.k6.hdfs.path = gs://shop-logs/web: the sink is commented out: there is no sink for gs: this
#   one writes the same files to a local or mounted folder.
# sink "file" "k6" {
#   channel       = channel.c1
#   path          = "/web/FlumeData"
#   roll_interval = "30s"
#   roll_size     = "1KiB"
#   roll_count    = 10
# }
