# Converted from the Flume agent a1.

# WARNING: a1.sources.r1.filegroups.f4 = /var/log/jobs/run\d+.out: no glob says the same, and the one chosen
#   matches more names: check that it takes in no other files.
# WARNING: a1.sources.r1.filegroups = f1 f2 f3 f4 f5: f5 is left out: there is no filegroups.f5.
# WARNING: a1.sources.r1.positionFile = /nonexistent/taildir_position.json: left out, as this machine has no
#   such file: where Flume has run, set position_file to Flume's position file, or every file is read from its
#   start.
# WARNING: a1.sources.r1.writePosInterval = 1000: left out: positions are committed with the events.
# WARNING: a1.sources.r1.maxBatchCount = 1000: left out: it tunes a part of Flume that has no counterpart here,
#   so nothing needs doing.
source "taildir" "r1" {
  paths       = ["/var/log/web \\[old\\]/*log*", "/var/log/db/slow-[0-9][0-9].log", "/var/log/db/slow-[0-9][0-9].log.1", "/var/log/db/error-[0-9][0-9].log", "/var/log/db/error-[0-9][0-9].log.1", "/var/log/jobs/run[0-9]*.out"]
  skip_to_end = false
  file_header = true
  max_backoff = "2s"
  channels    = [channel.c1]

  group {
    paths = ["/var/log/shop/orders.log"]
    headers = {
      "app"      = "shop"
      "k8s.team" = "pay ments"
    }
  }
}

channel "memory" "c1" {}

sink "null" "k1" {
  channel = channel.c1
}
