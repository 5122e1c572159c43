# Converted from the Flume agent a1.

source "seq" "r1" {
  channels = [channel.c1, channel.c2, channel.c3, channel.c4]
}

# WARNING: a1.channels.c1.type = SPILLABLEMEMORY: it becomes a file channel, which keeps every event on disk.
# WARNING: c1: the events in Flume's channel files are not read: let Flume drain this channel before you switch.
# WARNING: a1.channels.c1.memoryCapacity = 10000: left out: a file channel has no part in memory.
channel "file" "c1" {
  capacity       = 1000000
  data_dirs      = ["/var/flume/c1/flumewasm-data"]
  checkpoint_dir = "/var/flume/c1/flumewasm-checkpoint"
}

# WARNING: a1.channels.c2.type = jdbc: the channel is left out: it has no equivalent; the file channel is the
#   durable one.
#   a1.channels.c2.db.password = (hidden)

# WARNING: c2: a file channel stands in, which starts empty and is not shared with other agents.
channel "file" "c2" {}

channel "memory" "c3" {
  capacity      = 500
  byte_capacity = "800000B"
}

# WARNING: c4: the events in Flume's channel files are not read: let Flume drain this channel before you switch.
# WARNING: a1.channels.c4.fsyncPerTransaction = false: left out: every commit is synced.
# WARNING: a1.channels.c4.encryption.activeKey = key-0: a Java keystore cannot be read, and the agent does not
#   start without a key: run `openssl rand -hex 32 > c4.key`.
# WARNING: a1.channels.c4.encryption.keyProvider = JCEKSFILE: left out: the key is a file of its own.
# WARNING: a1.channels.c4.encryption.keyProvider.keyStoreFile = /etc/flume/keys.jceks: left out: the key is a
#   file of its own.
channel "file" "c4" {
  encryption {
    active_key = "first"
    keys = {
      "first" = "c4.key"
    }
  }
}

sink "null" "k1" {
  channel = channel.c1
}
