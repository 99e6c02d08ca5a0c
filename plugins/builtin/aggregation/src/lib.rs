//! The processors `aggregate` and `top`. A `top` is an aggregate with one field, which is a list.

mod chores;
mod field;
mod functions;
mod grid;
mod groups;
mod held;
mod hopping;
mod order;
mod private;
mod repeats;
mod results;
mod session;
mod sets;
mod sliding;
mod state;
mod syntax;
#[cfg(test)]
mod tests;
mod times;
mod totals;
mod unwritten;
mod window;

use common::{Config, config};
use wasmstreams::{Init, Output, Processor, Record, Result, Timer};

use field::Field;
use groups::{Groups, Plugin};

pub struct Aggregate(Groups);

impl Processor for Aggregate {
    fn new(init: &Init) -> Result<Self> {
        let read = |config: &mut Config| {
            config.required("fields", "{orders: count, revenue: sum(amount)}", |doc| {
                config::named(doc, Field::read)
            })
        };
        Groups::new(init, Plugin::Aggregate, read).map(Self)
    }

    #[inline]
    fn process(&mut self, record: Record, out: &mut Output) -> Result<()> {
        self.0.process(record, out)
    }

    fn on_timer(&mut self, timer: Timer, out: &mut Output) -> Result<()> {
        self.0.on_timer(timer, out)
    }

    fn end_frame(&mut self, _out: &mut Output) -> Result<()> {
        self.0.end_frame()
    }
}

pub struct Top(Groups);

impl Processor for Top {
    fn new(init: &Init) -> Result<Self> {
        Groups::new(init, Plugin::Top, |config| Some(vec![Field::top(config)?])).map(Self)
    }

    #[inline]
    fn process(&mut self, record: Record, out: &mut Output) -> Result<()> {
        self.0.process(record, out)
    }

    fn on_timer(&mut self, timer: Timer, out: &mut Output) -> Result<()> {
        self.0.on_timer(timer, out)
    }

    fn end_frame(&mut self, _out: &mut Output) -> Result<()> {
        self.0.end_frame()
    }
}
