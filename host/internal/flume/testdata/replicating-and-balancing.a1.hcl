# Converted from the Flume agent a1.

source "seq" "r1" {
  total_events = 1000
  channels     = [channel.c1, channel.c2]

  selector "replicating" {
    optional = [channel.c2]
  }
}

source "netcat" "r2" {
  listen           = "[::1]:6666"
  protocol         = "udp"
  client_ip_header = "sender"
  channels         = [channel.c1, channel.c2]

  selector "load_balancing" {
    policy = "random"
  }
}

channel "memory" "c1" {}

channel "memory" "c2" {}

sink "null" "k1" {
  channel = channel.c1
}
