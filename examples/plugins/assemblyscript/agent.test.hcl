test "a level reaches its own channels and those below" {
  event { body = "info all is well" }
  event { body = "Warning the disk fills up" }
  event { body = "3 the disk is full" }
  event { body = "CRIT the disk is gone" }

  expect { channels = [channel.all] }
  expect { channels = [channel.all, channel.tickets] }
  expect { channels = [channel.all, channel.tickets] }
  expect { channels = [channel.all, channel.tickets, channel.pager] }
}

test "an event with no known level is kept" {
  event { body = "hello there" }
  event { body = "" }

  expect { channels = [channel.all] }
  expect { channels = [channel.all] }
}
