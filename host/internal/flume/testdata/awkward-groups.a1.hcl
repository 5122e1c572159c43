# Converted from the Flume agent a1.

source "seq" "r1" {
  channels = [channel.c1, channel.c2]
}

channel "memory" "c1" {}

channel "memory" "c2" {}

sink "null" "k1" {
  channel = channel.c1
}

# WARNING: a1.sinks.k2.type = thrift: the sink is left out: it has no equivalent; switch both ends of the hop
#   to avro.
#   a1.sinks.k2.hostname = next.example
#   a1.sinks.k2.port = 4545
# WARNING: a1.sinks.k2.channel = c1: unless another sink takes from this channel, it fills up and holds its
#   sources back.

sink "null" "k3" {
  channel = channel.c1
}

sink "null" "k4" {
  channel = channel.c2
}

sink "null" "k5" {
  channel = channel.c2
}

# WARNING: a1.sinkgroups.short.sinks = k1 k2 k9: k2 is left out, as that sink is.
# WARNING: a1.sinkgroups.short.sinks = k1 k2 k9: k9 is left out: the agent has no such sink.
sink_group "failover" "short" {
  sinks = [sink.k1]
}

# WARNING: a1.sinkgroups.mixed.sinks = k1 k3 k4: k1 is left out: it is in the group short already.
# WARNING: a1.sinkgroups.mixed.sinks = k1 k3 k4: the sink_group is commented out: the sinks of a group must
#   share a channel, so each takes from its own by itself.
# sink_group "load_balance" "mixed" {
#   sinks = [sink.k3, sink.k4]
# }

# WARNING: a1.sinkgroups.plain.sinks = k5: there is no group: each sink takes from its channel by itself.
