//! Where a value came from, which `path` and assignments need to know.

use crate::stop::{Outcome, fail};
use crate::value::json::brief;
use crate::value::{Array, Val};

/// Goes along with each value. `()` keeps no track, and costs nothing.
pub trait Trail<'a>: Clone {
    const IS_KEPT: bool;

    /// Fails unless the trail leads to `from`. The key is for the message, and None for `.[]`.
    fn check(&self, from: &Val<'a>, key: Option<&Val<'a>>) -> Outcome<'a, ()>;

    fn step(self, key: impl FnOnce() -> Val<'a>, to: &Val<'a>) -> Self;

    /// Notes whether the value that goes with it has just been computed.
    fn computed(self, is_computed: bool) -> Self;

    /// Whether the trail leads to this very value.
    fn leads_to(&self, value: &Val<'a>) -> bool;
}

impl<'a> Trail<'a> for () {
    const IS_KEPT: bool = false;

    fn check(&self, _: &Val<'a>, _: Option<&Val<'a>>) -> Outcome<'a, ()> {
        Ok(())
    }

    fn step(self, _: impl FnOnce() -> Val<'a>, _: &Val<'a>) {}

    fn computed(self, _: bool) {}

    fn leads_to(&self, _: &Val<'a>) -> bool {
        false
    }
}

#[derive(Clone)]
pub struct Path<'a> {
    keys: Array<'a>,
    /// The value that the keys lead to.
    end: Val<'a>,
    /// A number has no address to tell it from an equal one.
    is_computed: bool,
}

impl<'a> Path<'a> {
    pub fn root(value: &Val<'a>) -> Self {
        Self { keys: Array::new(), end: value.clone(), is_computed: false }
    }

    /// The path of a result.
    pub fn finish(self, result: &Val<'a>) -> Outcome<'a, Array<'a>> {
        if !self.leads_to(result) {
            fail!("Invalid path expression with result {}", brief(result));
        }
        Ok(self.keys)
    }
}

impl<'a> Trail<'a> for Path<'a> {
    const IS_KEPT: bool = true;

    fn check(&self, from: &Val<'a>, key: Option<&Val<'a>>) -> Outcome<'a, ()> {
        const NEAR: &str = "Invalid path expression near attempt to";
        match key {
            _ if self.leads_to(from) => Ok(()),
            Some(key) => fail!("{NEAR} access element {} of {}", brief(key), brief(from)),
            None => fail!("{NEAR} iterate through {}", brief(from)),
        }
    }

    fn step(mut self, key: impl FnOnce() -> Val<'a>, to: &Val<'a>) -> Self {
        self.keys.edit().push(key());
        Self { end: to.clone(), is_computed: false, ..self }
    }

    fn computed(self, is_computed: bool) -> Self {
        Self { is_computed, ..self }
    }

    fn leads_to(&self, value: &Val<'a>) -> bool {
        self.end.is(value) && !(self.is_computed && value.as_number().is_some())
    }
}
