use common::hash::mix;
use wasmstreams::{Builder, Doc, Item, Record, Result};

use super::{Total, misfit, stored_count};
use crate::order;
use crate::private;
use crate::repeats::Links;
use crate::sets::{Absorbed, SetName, Sets};
use crate::syntax::Expression;

/// A longer value is known by its beginning and a hash.
const MAX_MEMBER: usize = 200;

const KNOWN_MEMBERS: usize = 1024;

/// `count(distinct …)`. The values are the members of a set in the store, and this is their count.
pub struct Distinct {
    argument: Expression,
    /// The record's value as a member. Empty if it has none.
    input: Vec<u8>,
    /// Whether whole numbers are stored by runs. Such an input is in `whole_input` instead.
    pub has_runs: bool,
    whole_input: Option<i64>,
    pub count: i64,
    /// The time in the name of the set, once it has a member.
    set: Option<i64>,
    /// The sets of merged sessions whose members are still to be moved into this one.
    absorbed: Vec<Absorbed>,
    /// Some only in sliding windows, which do not merge their sets.
    pub links: Option<Links>,
    /// Tells this total from all others that have been loaded, of which there are `generations`.
    generation: u64,
    generations: u64,
    /// Whole numbers that are known to be in the set of a generation. They spare a read of the store.
    known: Vec<(u64, i64)>,
}

impl Distinct {
    pub fn new(argument: Expression) -> Self {
        Self {
            argument,
            input: Vec::new(),
            has_runs: false,
            whole_input: None,
            count: 0,
            set: None,
            absorbed: Vec::new(),
            links: None,
            generation: 1,
            generations: 1,
            known: vec![Default::default(); KNOWN_MEMBERS],
        }
    }

    #[inline(never)]
    pub fn measure(&mut self, record: Option<Record>) -> Result<()> {
        self.input.clear();
        self.whole_input = None;
        let Some(record) = record else { return Ok(()) };
        let value = self.argument.value(record)?;
        if self.has_runs {
            self.whole_input = order::whole(value);
        }
        if self.whole_input.is_none() && !value.is_null() {
            order::append_sort_key(value, &mut self.input)?;
            private::shorten(&mut self.input, MAX_MEMBER);
        }
        Ok(())
    }

    #[inline(never)]
    pub fn clear(&mut self) {
        (self.count, self.set) = (0, None);
        self.generations += 1;
        self.generation = self.generations;
        self.absorbed.clear();
        self.links = self.links.map(|_| Links::default());
    }

    #[inline]
    pub fn swap_total(&mut self, other: &mut Total) {
        std::mem::swap(&mut self.count, &mut other.count);
        std::mem::swap(&mut self.set, &mut other.set);
        std::mem::swap(&mut self.generation, &mut other.generation);
    }

    fn add_whole(&mut self, sets: &mut Sets, name: SetName, member: i64) {
        let place = mix(member as u64 ^ mix(self.generation)) as usize % KNOWN_MEMBERS;
        let entry = (self.generation, member);
        if std::mem::replace(&mut self.known[place], entry) != entry {
            let time = *self.set.get_or_insert(name.time);
            sets.insert_whole(SetName { time, ..name }, member, &mut self.count);
        }
    }

    /// Adds the input, and returns it if it is a new member with an entry of its own.
    /// If there is no set yet, it takes `name`.
    #[inline(never)]
    pub fn add_input(&mut self, sets: &mut Sets, name: SetName) -> Option<&[u8]> {
        if let Some(member) = self.whole_input {
            self.add_whole(sets, name, member);
        }
        if self.input.is_empty() {
            return None;
        }
        let time = *self.set.get_or_insert(name.time);
        sets.insert(SetName { time, ..name }, &self.input, &mut self.count).then_some(&self.input)
    }

    /// Adds the input as a row of a table, or with a `change` of -1 takes it back.
    pub fn count_row(&mut self, sets: &mut Sets, name: SetName, change: i64) {
        if !self.input.is_empty() {
            self.set = Some(name.time);
            let rows = sets.count_rows(name, &self.input, change);
            self.count += i64::from(rows > 0) - i64::from(rows - change > 0);
        }
    }

    /// Where two sessions meet, the larger set stays, so that no member moves often.
    #[inline(never)]
    pub fn add_stored(&mut self, result: Doc, details: Doc) -> Result<()> {
        let count = stored_count(result)?;
        let Some(time) = details.get("time")?.and_then(Doc::as_i64) else {
            return if count == 0 { Ok(()) } else { Err(misfit("it has no set")) };
        };
        if self.links.is_some() {
            (self.count, self.set, self.links) = (count, Some(time), Some(Links::read(details)?));
            return Ok(());
        }
        let smaller = if count > self.count {
            self.count = count;
            self.set.replace(time)
        } else {
            Some(time)
        };
        self.absorbed.extend(smaller.map(|time| Absorbed { time, next: Vec::new() }));
        self.absorbed.extend(absorbed_in(details)?);
        Ok(())
    }

    /// Moves some members of the absorbed sets, and says whether all have moved.
    pub fn unite(&mut self, sets: &mut Sets, name: SetName) -> bool {
        let target = SetName { time: self.set.unwrap_or(name.time), ..name };
        self.absorbed.retain_mut(|source| !sets.move_some(source, target, &mut self.count));
        self.absorbed.is_empty()
    }

    #[inline(never)]
    pub fn write_details(&self, out: &mut Builder) {
        let Some(time) = self.set else {
            out.null();
            return;
        };
        out.map(1 + usize::from(self.links.is_some()) + usize::from(!self.absorbed.is_empty()));
        out.text("time").int(time);
        if let Some(links) = self.links {
            links.write(out);
        }
        if !self.absorbed.is_empty() {
            out.text("absorbed").array(self.absorbed.len());
            for set in &self.absorbed {
                out.array(2).int(set.time).bytes(&set.next);
            }
        }
    }

    /// The times in the names of all the sets that stored details refer to.
    pub fn sets_in(details: Doc) -> Result<impl Iterator<Item = i64>> {
        let own = details.get("time")?.and_then(Doc::as_i64);
        Ok(own.into_iter().chain(absorbed_in(details)?.into_iter().map(|set| set.time)))
    }
}

fn absorbed_in(details: Doc) -> Result<Vec<Absorbed>> {
    let Item::Array(sets) = details.get("absorbed")?.unwrap_or(Doc::NULL).item()? else {
        return Ok(Vec::new());
    };
    let read = |set: Doc| {
        let next = set.at(1).ok()??.as_bytes()?.to_vec();
        Some(Absorbed { time: set.at(0).ok()??.as_i64()?, next })
    };
    sets.map(|set| read(set?).ok_or_else(common::foreign_entry)).collect()
}
