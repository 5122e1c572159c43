# Converted from the Flume agent a1.
# WARNING: al.sinks.k3.batchSize = 5: left out, as in Flume, because it does not begin with the agent's name,
#   a1.
# WARNING: TODO = ask about retention: left out, as in Flume, because it does not begin with the agent's name,
#   a1.
# WARNING: a1.sources = r1 r1 gone: a name that is listed twice counts once.
# WARNING: a1.sources.r2.command = cat /tmp/x: left out, as in Flume, because the list of sources does not name
#   r2.
# WARNING: a1.sink.k3.batchSize = 5: left out: it has no equivalent, or does not apply to this component as it
#   is set up.

# WARNING: a1.sources.r1.trackingPolicy = tracker_dir: Flume's markers are not read: move away the files that
#   it has finished, or they are sent again.
# WARNING: a1.sources.r1.channels = c1 c9: c9 is left out: the agent has no such channel.
# WARNING: a1.sources.r1.spoolDir = /new/place: it overrides another value on line 5, as it does in Flume.
# WARNING: a1.sources.r1.fileSufix = .done: left out: there is no such property. Did you mean "fileSuffix"?
# WARNING: a1.sources.r1.fileHeaderKey: left out, as in Flume, because it has no value.
source "spooldir" "r1" {
  spool_dir       = "/new/place"
  tracking_policy = "cursor"
  channels        = [channel.c1]
}

# WARNING: gone: the source is left out, as in Flume, because it has no type.

# WARNING: a1.channels.c1.transactionCapacity = 1000: it is out of range, and the nearest value, 100, is used.
# WARNING: a1.channels.c1.byteCapacity = 1000000 # about 1 MB: left out: in a properties file, a # behind a
#   value is a part of the value.
channel "memory" "c1" {
  capacity             = 100
  transaction_capacity = 100
}

# WARNING: a1.sinks.k1.type = loger: the sink is left out: there is no such type. Did you mean "logger"?
# WARNING: a1.sinks.k1.channel = c1: unless another sink takes from this channel, it fills up and holds its
#   sources back.

# WARNING: k2: the sink is commented out: it has no hostname.
# WARNING: a1.sinks.k2.port = 70000: the sink is commented out: 70000 is not a port from 1 to 65535.
# sink "avro" "k2" {
#   channel = channel.c1
#   address = ":70000"
# }

# WARNING: a1.sinks.k3.channels = c1: Flume reads only the spelling channel, but it applies here.
sink "null" "k3" {
  channel = channel.c1
}
