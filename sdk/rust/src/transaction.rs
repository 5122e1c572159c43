use crate::guest::BATCH_SIZE;
use crate::{Batch, Handle, Pairs, Result, Status, host, sleep};
use std::ops::Range;
use std::time::Duration;

/// A source's puts or a sink's takes, with changes to its cursor. It rolls back when dropped.
///
/// It must not outlive the call of `poll` or `drain` that began it.
#[must_use]
pub struct Transaction {
    handle: i32,
    taken: u32,
}

impl Transaction {
    /// Starts a transaction.
    pub fn begin() -> Result<Self> {
        Ok(Self { handle: host::check(host::get_transaction())? as i32, taken: 0 })
    }

    /// Adds a copy of a batch. `client` is the connection or request that it came from, which may tell its tenant.
    pub fn put(&mut self, batch: &mut Batch, client: Option<&Handle>) -> Result {
        batch.tidy();
        self.put_range(batch, 0..batch.len(), client.map_or(0, Handle::id))
    }

    fn put_range(&mut self, batch: &Batch, events: Range<usize>, client: i32) -> Result {
        let result = batch.pass(events, |table, data| unsafe {
            host::put(self.handle, client, table.as_ptr(), table.len(), data.as_ptr(), data.len())
        });
        host::check(result).map(drop)
    }

    /// Replaces the events of `batch` with up to `max_events` from the channel, waiting up to `wait` for the first.
    ///
    /// After `false`, for none, or [`Status::Stopping`], deliver and commit what was taken before.
    pub fn take(&mut self, batch: &mut Batch, max_events: usize, wait: Duration) -> Result<bool> {
        batch.clear();
        let size = host::check(host::take(self.handle, max_events.try_into().unwrap_or(i32::MAX), host::millis(wait)))?;
        if size > 0 {
            batch.load(size, self.handle, self.taken);
            self.taken += batch.len() as u32;
        }
        Ok(size > 0)
    }

    /// Stores a key with the commit. An empty value deletes it.
    pub fn set_cursor(&mut self, key: impl AsRef<[u8]>, value: impl AsRef<[u8]>) -> Result {
        let (key, value) = (key.as_ref(), value.as_ref());
        host::check(unsafe { host::set_cursor(self.handle, key.as_ptr(), key.len(), value.as_ptr(), value.len()) })
            .map(drop)
    }

    /// Ends the transaction, except with `Full`, `Throttled` and `Stopping`: then commit again, or drop it.
    pub fn commit(&mut self) -> Result {
        let result = host::check(host::commit(self.handle));
        if !result.as_ref().is_err_and(|error| stays_open(error.status())) {
            self.handle = 0;
        }
        result.map(drop)
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        if self.handle != 0 {
            host::rollback(self.handle);
        }
    }
}

fn stays_open(status: Status) -> bool {
    matches!(status, Status::Full | Status::Throttled | Status::Stopping)
}

/// Returns the component's committed cursor.
pub fn cursor() -> Result<Pairs> {
    host::check(host::get_cursor())?;
    Ok(Pairs(host::pending()))
}

type Mark<'a> = Option<&'a mut dyn FnMut(&mut Transaction, usize) -> Result>;

impl Batch {
    /// Commits the events and clears the batch. It waits while a channel is full, and uses several transactions
    /// where one is too large. After an error, the batch holds the events that were not committed.
    pub fn send(&mut self) -> Result {
        self.send_all(None)
    }

    /// Is [`send`](Self::send) for input that can be read again, so it gives up when the agent stops.
    /// `mark(tx, n)` sets the cursor for the moment when the first `n` events are committed.
    pub fn send_marked(&mut self, mut mark: impl FnMut(&mut Transaction, usize) -> Result) -> Result {
        self.send_all(Some(&mut mark))
    }

    fn send_all(&mut self, mut mark: Mark) -> Result {
        self.tidy();
        let (mut sent, mut step) = (0, BATCH_SIZE.get());
        while sent < self.len() {
            let end = self.len().min(sent + step);
            match self.send_range(sent..end, &mut mark) {
                Ok(()) => sent = end,
                Err(error) if error.status() == Status::TooLarge && end - sent > 1 => step = (end - sent) / 2,
                Err(error) => {
                    let table = self.0.get_mut();
                    table.rows.drain(..sent);
                    table.tail_owner = None;
                    return Err(error);
                }
            }
        }
        self.clear();
        Ok(())
    }

    fn send_range(&self, events: Range<usize>, mark: &mut Mark) -> Result {
        let mut tx = Transaction::begin()?;
        while let Err(error) = tx.put_range(self, events.clone(), 0) {
            if error.status() != Status::Throttled {
                return Err(error);
            }
            sleep(Duration::from_millis(50))?;
        }
        if let Some(mark) = mark {
            mark(&mut tx, events.end)?;
        }
        while let Err(error) = tx.commit() {
            if !stays_open(error.status()) || mark.is_some() && error.status() == Status::Stopping {
                return Err(error);
            }
        }
        Ok(())
    }
}
