import { Batch, Bytes, Pairs, Routes, register, Selector, Status } from "./flumewasm";

export * from "./flumewasm/exports";

class ByPrefix extends Selector {
  prefix: Bytes = Bytes.from("");
  matching: u64 = 0;
  otherwise: u64 = 0;

  configure(values: Pairs): i32 {
    this.prefix = values.get("prefix");
    this.matching = values.channels("matching");
    this.otherwise = values.channels("otherwise");
    return Status.Ok;
  }

  select(batch: Batch, routes: Routes): i32 {
    for (let i = 0; i < batch.length; i++) {
      const matches = batch[i].body.slice(0, this.prefix.length).equals(this.prefix);
      routes.set(i, matches ? this.matching : this.otherwise);
    }
    return Status.Ok;
  }
}

register(new ByPrefix(), "__NAME__", "Routes by the start of the body.", [
  { name: "prefix", type: "string", defaultValue: "ERROR", help: "How a matching body starts." },
  { name: "matching", type: "channel", shape: "list", help: "Where matching events go." },
  { name: "otherwise", type: "channel", shape: "list", help: "Where the others go." },
]);
