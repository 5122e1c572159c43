# Converted from the Flume agent collector.

# WARNING: collector.sources.in.threads = 8: left out: it tunes a part of Flume that has no counterpart here,
#   so nothing needs doing.
source "avro" "in" {
  listen           = "127.0.0.1:4545"
  compression_type = "deflate"
  ip_filter_rules  = ["allow:ip:10.*", "allow:name:localhost", "deny:ip:*"]
  channels         = [channel.wal]
}

# WARNING: wal: the events in Flume's channel files are not read: let Flume drain this channel before you
#   switch.
channel "file" "wal" {}

# WARNING: collector.sinks.store.hdfs.maxOpenFiles = 5000: it is out of range, and the nearest value, 1000, is
#   used.
sink "file" "store" {
  channel        = channel.wal
  path           = "/data/logs/%Y/%m/%d/%H%M/{host}.gz"
  roll_size      = "128MiB"
  idle_timeout   = "10m"
  max_open_files = 1000
  in_use_prefix  = "_"
  compression    = "gzip"
  time_zone      = "Etc/GMT-8"
  round          = "10m"
}
