use flumewasm::{Batch, Channels, Opt, Pairs, Plugin, Result, Route, Selector, Shape, Type};

struct ByPrefix {
    prefix: Vec<u8>,
    matching: Channels,
    otherwise: Channels,
}

impl Plugin for ByPrefix {
    const NAME: &str = "__NAME__";
    const HELP: &str = "Routes by the start of the body.";
    const OPTIONS: &[Opt] = &[
        Opt::new("prefix", Type::String, "How a matching body starts.").default("ERROR"),
        Opt::new("matching", Type::Channel, "Where matching events go.").shape(Shape::List),
        Opt::new("otherwise", Type::Channel, "Where the others go.").shape(Shape::List),
    ];

    fn configure(options: &Pairs) -> Result<Self> {
        Ok(Self {
            prefix: options.get("prefix")?,
            matching: options.all("matching")?.into_iter().collect(),
            otherwise: options.all("otherwise")?.into_iter().collect(),
        })
    }
}

impl Selector for ByPrefix {
    fn select(&mut self, batch: &Batch, routes: &mut [Route]) -> Result {
        for (event, route) in batch.iter().zip(routes) {
            route.required = if event.body().starts_with(&self.prefix) {
                self.matching
            } else {
                self.otherwise
            };
        }
        Ok(())
    }
}

flumewasm::export!(selector ByPrefix);
