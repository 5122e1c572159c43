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

# WARNING: a1.sinks.k1.hdfs.path = hdfs://namenode.example:8020/flume/%{topic}/dt=%Y%m%d: the sink is commented
#   out: there is no sink for hdfs: this one writes the same files to a local or mounted folder.
# WARNING: a1.sinks.k1.hdfs.callTimeout = 60000: left out: it tunes a part of Flume that has no counterpart
#   here, so nothing needs doing.
# WARNING: a1.sinks.k1.hdfs.kerberosPrincipal = flume/_HOST@EXAMPLE: left out: there is no Kerberos.
# sink "file" "k1" {
#   channel             = channel.c1
#   path                = "/flume/{topic}/dt=%Y%m%d/FlumeData"
#   roll_interval       = "30s"
#   roll_size           = "1KiB"
#   roll_count          = 10
#   use_local_timestamp = true
# }

# WARNING: a1.sinks.k2.hdfs.path = /archive/%y-%m-%d%Q: this is taken as a local folder; if Hadoop's default
#   file system is another, Flume wrote there.
# WARNING: k2: there is no SequenceFile, which is Flume's default: the files are text, or with format = "avro",
#   Avro.
# WARNING: k2: %Q is left out: it means nothing in Flume.
# WARNING: k2: %[localhost] becomes the header agent_host, which a host interceptor sets in the sources of this
#   channel.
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
  format        = "avro"
  compression   = "deflate"
  roll_interval = "30s"
  roll_count    = 100000
}
