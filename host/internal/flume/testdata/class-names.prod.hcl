# Converted from the Flume agent prod.

source "seq" "gen" {
  channels = [channel.mem]

  interceptor "timestamp" {}

  interceptor "host" {}

  selector "replicating" {}
}

# WARNING: prod.channels.mem.capacity = 2000000: the channel also stops at byte_capacity, which is 32MiB here
#   and most of the heap in Flume: raise it to hold this many events.
channel "memory" "mem" {
  capacity = 2000000
}

sink "console" "log" {
  channel     = channel.mem
  format      = "json"
  max_backoff = "1m"
}

sink "null" "devnull" {
  channel     = channel.mem
  max_backoff = "1m"
}

sink_group "load_balance" "g" {
  sinks    = [sink.log, sink.devnull]
  selector = "random"
}
