# Tails this machine's logs, and sends them to collector 1, or to collector 2 while that is down.

agent {
  data_dir = "run/edge-1/data"
}

source "taildir" "logs" {
  paths    = ["run/edge-1/logs/*.log"]
  channels = [channel.disk]

  interceptor "static" {
    key   = "edge"
    value = "edge-1"
  }
}

channel "file" "disk" {}

sink "avro" "first" {
  channel          = channel.disk
  address          = "127.0.0.1:4541"
  compression_type = "deflate"
}

sink "avro" "second" {
  channel          = channel.disk
  address          = "127.0.0.1:4542"
  compression_type = "deflate"
}

sink_group "failover" "collectors" {
  sinks = [sink.first, sink.second]
}
