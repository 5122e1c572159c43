test "only long bodies change" {
  event { body = "" }
  event { body = "twelve bytes" }
  event {
    body    = "thirteen byte"
    headers = { host = "a rather long name" }
  }

  expect { body = "" }
  expect { body = "twelve bytes" }
  expect {
    body    = "thirteen byt"
    headers = { host = "a rather long name" }
  }
}

test "a character stays whole" {
  event { body = "123456789😀" }

  expect { body = "123456789" }
}
