import { Batch, cursor, lastStatus, Marker, Pairs, register, Source, Status, send, Transaction } from "./flumewasm";

export * from "./flumewasm/exports";

class Counter extends Source implements Marker {
  upTo: i64 = 0;
  last: i64 = 0;
  batch: Batch = new Batch();

  configure(values: Pairs): i32 {
    this.upTo = values.int("up_to");
    return Status.Ok;
  }

  poll(): i32 {
    // The cursor commits with the events, so it is right after a failure or a restart too.
    const committed = cursor();
    if (!committed) return lastStatus();
    this.last = committed.int("last");
    if (this.last >= this.upTo) return Status.Done;
    this.batch.clear();
    for (let i = 1; i <= min<i64>(this.upTo - this.last, 1000); i++) this.batch.add(this.last + i);
    return send(this.batch, this);
  }

  mark(tx: Transaction, count: i32): i32 {
    return tx.setCursor("last", this.last + count);
  }
}

register(new Counter(), "__NAME__", "Counts, and goes on where it left off.", [
  { name: "up_to", type: "int", defaultValue: "10", min: "0", help: "The last number." },
]);
