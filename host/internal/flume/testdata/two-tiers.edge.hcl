# Converted from the Flume agent edge.

source "exec" "tail" {
  command          = "tail -F /var/log/app.log"
  restart          = true
  log_std_err      = true
  restart_throttle = "5s"
  channels         = [channel.mem]
}

channel "memory" "mem" {}

sink "avro" "primary" {
  channel           = channel.mem
  address           = "one.example:4545"
  compression_type  = "deflate"
  compression_level = 3
  max_backoff       = "10s"
}

# WARNING: edge.sinks.standby.connect-timeout = 5000: left out: timeout covers connecting too.
sink "avro" "standby" {
  channel     = channel.mem
  address     = "two.example:4545"
  batch_size  = 1000
  timeout     = "1m"
  max_backoff = "10s"
}

sink_group "failover" "out" {
  sinks = [sink.primary, sink.standby]
}
