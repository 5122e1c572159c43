# Receives from any edge, and keeps a folder of files for each.

agent {
  data_dir = "run/collector-1/data"
}

source "avro" "edges" {
  listen           = "127.0.0.1:4541"
  compression_type = "deflate"
  channels         = [channel.disk]
}

channel "file" "disk" {}

sink "file" "archive" {
  channel       = channel.disk
  path          = "run/collector-1/out/{edge}/%Y-%m-%d.log"
  roll_interval = "10m"
  roll_size     = "128MiB"
}
