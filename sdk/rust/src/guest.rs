//! The ABI's exports. Only `export!` uses this module.

use crate::batch::as_bytes;
use crate::schema::{array, quote};
use crate::{Batch, Drainer, Interceptor, Opt, Pairs, Plugin, Result, Route, Selector, Sink, Source};
use crate::{Status, Step, Transaction, host};
use std::cell::{Cell, RefCell};
use std::time::Duration;

thread_local! {
    static RUNNING: RefCell<Option<Box<dyn Running>>> = const { RefCell::new(None) };
    pub(crate) static BATCH_SIZE: Cell<usize> = const { Cell::new(1) };
}

pub struct Entry {
    kind: &'static str,
    name: &'static str,
    help: &'static str,
    options: &'static [Opt],
    stateless: bool,
    create: Create,
}

type Create = fn(&Pairs) -> Result<Box<dyn Running>>;
type Process<P> = fn(&mut Instance<P>, usize) -> Result<Step>;

impl Entry {
    const fn new<P: Plugin>(kind: &'static str, create: Create) -> Self {
        Self { kind, name: P::NAME, help: P::HELP, options: P::OPTIONS, stateless: false, create }
    }

    pub const fn source<P: Source>() -> Self {
        Self::new::<P>("source", |options| create::<P>(options, |it, _| idle_on_stop(it.plugin.poll())))
    }

    pub const fn interceptor<P: Interceptor>() -> Self {
        Self { stateless: P::STATELESS, ..Self::new::<P>("interceptor", |options| create::<P>(options, intercept)) }
    }

    pub const fn selector<P: Selector>() -> Self {
        Self::new::<P>("selector", |options| create::<P>(options, select))
    }

    pub const fn sink<P: Sink>() -> Self {
        Self::new::<P>("sink", |options| create::<P>(options, |it, _| idle_on_stop(deliver(it))))
    }

    pub const fn drainer<P: Drainer>() -> Self {
        Self::new::<P>("sink", |options| create::<P>(options, |it, _| idle_on_stop(it.plugin.drain())))
    }

    fn json(&self) -> String {
        let (name, help, options) = (quote(self.name), quote(self.help), array(self.options, Opt::json));
        let Self { kind, stateless, .. } = self;
        format!(r#"{{"kind":"{kind}","name":{name},"help":{help},"stateless":{stateless},"options":{options}}}"#)
    }
}

struct Instance<P> {
    plugin: P,
    process: Process<P>,
    batch: Batch,
    routes: Vec<Route>,
}

trait Running {
    fn start(&mut self) -> Result;
    fn process(&mut self, size: usize) -> Result<Step>;
    fn settle(&mut self, committed: bool);
    fn stop(&mut self) -> Result;
}

impl<P: Plugin> Running for Instance<P> {
    fn start(&mut self) -> Result {
        self.plugin.start()
    }

    fn process(&mut self, size: usize) -> Result<Step> {
        (self.process)(self, size)
    }

    fn settle(&mut self, committed: bool) {
        self.plugin.settle(committed);
    }

    fn stop(&mut self) -> Result {
        self.plugin.stop()
    }
}

fn create<P: Plugin>(options: &Pairs, process: Process<P>) -> Result<Box<dyn Running>> {
    Ok(Box::new(Instance { plugin: P::configure(options)?, process, batch: Batch::new(), routes: Vec::new() }))
}

fn intercept<P: Interceptor>(it: &mut Instance<P>, size: usize) -> Result<Step> {
    it.batch.load(size, 0, 0);
    it.plugin.intercept(&it.batch)?;
    it.batch.tidy();
    host::check(
        it.batch.pass(.., |table, data| unsafe { host::emit(table.as_ptr(), table.len(), data.as_ptr(), data.len()) }),
    )?;
    Ok(Step::Again)
}

fn select<P: Selector>(it: &mut Instance<P>, size: usize) -> Result<Step> {
    it.batch.load(size, 0, 0);
    it.routes.clear();
    it.routes.resize(it.batch.len(), Route::default());
    it.plugin.select(&it.batch, &mut it.routes)?;
    host::check(host::reply(as_bytes(&it.routes)))?;
    Ok(Step::Again)
}

fn deliver<P: Sink>(it: &mut Instance<P>) -> Result<Step> {
    let mut tx = Transaction::begin()?;
    if !tx.take(&mut it.batch, BATCH_SIZE.get(), Duration::from_secs(60))? {
        return Ok(Step::Idle);
    }
    it.plugin.deliver(&it.batch)?;
    tx.commit()?;
    Ok(Step::Again)
}

fn idle_on_stop(result: Result<Step>) -> Result<Step> {
    result.or_else(|error| if error.status() == Status::Stopping { Ok(Step::Idle) } else { Err(error) })
}

fn finish(result: Result<i32>) -> i32 {
    result.unwrap_or_else(|error| {
        host::reply(error.to_string().as_bytes());
        -1
    })
}

fn run(call: impl FnOnce(&mut dyn Running) -> Result<i32>) -> i32 {
    finish(RUNNING.with_borrow_mut(|running| call(running.as_deref_mut().expect("not configured"))))
}

pub fn describe(plugins: &[Entry]) -> i32 {
    host::reply(format!(r#"{{"plugins":{}}}"#, array(plugins, Entry::json)).as_bytes())
}

pub fn configure(plugins: &[Entry]) -> i32 {
    let options = Pairs(host::pending());
    // This target has no standard error of its own, so a panic would leave only "unreachable".
    std::panic::set_hook(Box::new(|panic| {
        let text = format!("{panic}\n");
        unsafe { host::fd_write(2, &[text.as_ptr() as usize, text.len()], 1, &mut 0) };
    }));
    let wanted = (options.bytes("@kind"), options.bytes("@plugin"));
    let entry = plugins.iter().find(|entry| wanted == (Some(entry.kind.as_bytes()), Some(entry.name.as_bytes())));
    BATCH_SIZE.set(options.get("@batch_size").unwrap_or(1).max(1));
    finish((entry.expect("the module has no such plugin").create)(&options).map(|running| {
        RUNNING.set(Some(running));
        0
    }))
}

#[unsafe(no_mangle)]
extern "C" fn flumewasm_abi_v1() {}

#[unsafe(no_mangle)]
extern "C" fn flumewasm_start() -> i32 {
    run(|running| running.start().map(|()| 0))
}

#[unsafe(no_mangle)]
extern "C" fn flumewasm_process(size: usize) -> i32 {
    run(|running| running.process(size).map(|step| step as i32))
}

#[unsafe(no_mangle)]
extern "C" fn flumewasm_settle(committed: i32) -> i32 {
    run(|running| {
        running.settle(committed != 0);
        Ok(0)
    })
}

#[unsafe(no_mangle)]
extern "C" fn flumewasm_stop() -> i32 {
    run(|running| running.stop().map(|()| 0))
}
