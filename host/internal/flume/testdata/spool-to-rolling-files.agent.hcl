# Converted from the Flume agent agent.

# WARNING: agent.sources.spool.basenameHeader = yes: as in Flume, anything but true is false.
# WARNING: agent.sources.spool.deserializer.maxLineLength = 65536: left out: Flume splits a longer line, but
#   here max_line_length cuts it, and is 1MiB.
# WARNING: agent.sources.spool.decodeErrorPolicy = IGNORE: left out: bytes that are not text never stop the
#   source.
source "spooldir" "spool" {
  spool_dir       = "/srv/incoming"
  ignore_pattern  = "^.*\\.tmp$"
  consume_order   = "youngest"
  delete_policy   = "immediate"
  poll_delay      = "2s"
  file_header     = true
  basename_header = false
  charset         = "ISO-8859-1"
  batch_size      = 500
  channels        = [channel.disk]
}

# WARNING: disk: the events in Flume's channel files are not read: let Flume drain this channel before you
#   switch.
channel "file" "disk" {
  keep_alive             = "30s"
  data_dirs              = ["/disk1/flume/flumewasm-data", "/disk2/flume/flumewasm-data"]
  checkpoint_dir         = "/var/lib/flume/checkpoint/flumewasm-checkpoint"
  use_dual_checkpoints   = true
  backup_checkpoint_dir  = "/disk2/backup/flumewasm-backup"
  checkpoint_interval    = "1m"
  max_file_size          = "2146435071B"
  minimum_required_space = "500MiB"
}

sink "file" "roll" {
  channel       = channel.disk
  path          = "/srv/100%% {{done}}/web.log"
  roll_interval = "1h"
}
