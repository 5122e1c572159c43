use flumewasm::{Batch, Opt, Pairs, Plugin, Result, Source, Step, Type};
use std::io::Write;

struct Counter {
    up_to: u64,
    batch: Batch,
}

impl Plugin for Counter {
    const NAME: &str = "__NAME__";
    const HELP: &str = "Counts, and goes on where it left off.";
    const OPTIONS: &[Opt] = &[Opt::new("up_to", Type::Int, "The last number.")
        .default("10")
        .min("0")];

    fn configure(options: &Pairs) -> Result<Self> {
        Ok(Self {
            up_to: options.get("up_to")?,
            batch: Batch::new(),
        })
    }
}

impl Source for Counter {
    fn poll(&mut self) -> Result<Step> {
        // The cursor commits with the events, so it is right after a failure or a restart too.
        let last: u64 = flumewasm::cursor()?.optional("last")?.unwrap_or(0);
        if last >= self.up_to {
            return Ok(Step::Done);
        }
        self.batch.clear();
        let mut digits = Vec::new();
        for number in (last + 1..=self.up_to).take(1000) {
            digits.clear();
            write!(digits, "{number}")?;
            self.batch.push(&digits);
        }
        self.batch
            .send_marked(|tx, count| tx.set_cursor("last", (last + count as u64).to_string()))?;
        Ok(Step::Again)
    }
}

flumewasm::export!(source Counter);
