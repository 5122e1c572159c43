// A selector that sends an event to the channels of its own level, and to those of every lower level.

import { Batch, Bytes, count, fail, Pairs, Routes, register, Selector, Status } from "../../../sdk/assemblyscript";

export * from "../../../sdk/assemblyscript/exports";

// From the least severe up. The digits are syslog's.
const LEVELS: string[][] = [
  ["trace"],
  ["debug", "7"],
  ["info", "notice", "6", "5"],
  ["warn", "warning", "4"],
  ["error", "err", "3"],
  ["fatal", "critical", "crit", "alert", "emerg", "panic", "2", "1", "0"],
];

function levelOf(name: Bytes): i32 {
  for (let level = 0; level < LEVELS.length; level++) {
    const spellings = LEVELS[level];
    for (let i = 0; i < spellings.length; i++) if (spells(name, spellings[i])) return level;
  }
  return -1;
}

function spells(name: Bytes, lowerCase: string): bool {
  if (name.length !== lowerCase.length) return false;
  for (let i = 0; i < name.length; i++) {
    const c = i32(name[i]);
    if ((c >= 0x41 && c <= 0x5a ? c | 0x20 : c) !== lowerCase.charCodeAt(i)) return false;
  }
  return true;
}

class Severity extends Selector {
  header: Bytes = Bytes.from("");
  always: u64 = 0;
  channelsByLevel: u64[] = new Array<u64>(LEVELS.length);

  configure(values: Pairs): i32 {
    this.header = values.get("header");
    this.always = values.channels("always");
    const thresholds = values.pairs("at_least");
    const entries = thresholds.entries();
    for (let i = 0; i < entries.length; i++) {
      const name = entries[i].key;
      if (levelOf(name) < 0) return fail(`at_least: "${name}" is not trace, debug, info, warn, error or fatal`);
      for (let level = levelOf(name); level < LEVELS.length; level++) {
        this.channelsByLevel[level] |= thresholds.channels(name);
      }
    }
    return Status.Ok;
  }

  select(batch: Batch, routes: Routes): i32 {
    let unknown = 0;
    for (let i = 0; i < batch.length; i++) {
      const name = batch[i].header(this.header);
      const level = name ? levelOf(name) : -1;
      if (level < 0) unknown++;
      routes.set(i, this.always | (level < 0 ? 0 : this.channelsByLevel[level]));
    }
    count("unknown", unknown);
    return Status.Ok;
  }
}

register(new Severity(), "severity", "Routes by log level, in any common spelling.", [
  { name: "header", type: "string", defaultValue: "level", help: "The header that holds the level." },
  { name: "always", type: "channel", shape: "list", required: true, help: "Where every event goes." },
  { name: "at_least", type: "channel", shape: "map_of_lists", help: "Where events of a level or above also go." },
]);
