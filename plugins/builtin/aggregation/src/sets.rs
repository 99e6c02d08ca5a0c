//! Sets of values in the store. Each member is an entry of its own, so a large set costs a record
//! no more than a small one.
//!
//! A member's key is the private prefix, `m`, the record's key, the field's name, a time and the
//! member. Sliding windows also keep an occurrence for each: `o`, with the member before the time.
//!
//! Ids are often whole numbers that lie close together. So where sets are never merged, each run of
//! 64 whole numbers shares an entry. It has 8 bytes for each that is a member.

use wasmstreams::host::{PRIVATE_PREFIX, Scan};
use wasmstreams::{Builder, Clock, Doc, Store, Value};

use crate::chores;
use crate::private::{self, HASH_LEN, Kind};

/// The most members that one call moves or deletes from one set.
const MEMBERS_IN_A_CALL: usize = 1000;
const TIME_LEN: usize = 8;
/// A run of whole numbers is those that differ only in this many low bits.
const RUN_BITS: u32 = 6;
/// What stands for a run in a key begins with this byte, as no other member does.
const RUN: u8 = 0xfe;

/// The time tells a key's windows apart. A session's is that of the record which began the set.
#[derive(Clone, Copy)]
pub struct SetName<'a> {
    pub key: &'a [u8],
    pub field: &'a str,
    pub time: i64,
}

/// A set whose members are being moved to another of the same key and field.
pub struct Absorbed {
    pub time: i64,
    /// Where to go on. A scan from the start would have to pass all that has been deleted.
    pub next: Vec<u8>,
}

pub struct Sets {
    store: Store,
    has_occurrences: bool,
    name: Vec<u8>,
    found: Vec<u8>,
    value: Builder,
    run: Vec<u8>,
}

impl SetName<'_> {
    /// Sets `name` to what all keys of this kind, key and field begin with.
    fn begin(self, kind: Kind, name: &mut Vec<u8>) -> &mut Vec<u8> {
        private::name(kind, &[self.key, self.field.as_bytes()], name)
    }

    fn member<'a>(self, member: &[u8], name: &'a mut Vec<u8>) -> &'a mut Vec<u8> {
        self.begin(Kind::Member, name).extend_from_slice(&self.time.to_be_bytes());
        name.extend_from_slice(member);
        name
    }

    fn occurrence<'a>(self, member: &[u8], name: &'a mut Vec<u8>) -> &'a mut Vec<u8> {
        self.begin(Kind::Occurrence, name).extend_from_slice(member);
        name.extend_from_slice(&self.time.to_be_bytes());
        name
    }
}

/// The length of the part of a member's key that names its set.
fn set_len(name: &[u8]) -> Option<usize> {
    let member = private::after_parts(Kind::Member, name, 2)?.get(TIME_LEN..)?;
    Some(name.len() - member.len())
}

/// The first key after the members of a set. No member begins with this byte.
fn end_of(set: &[u8]) -> Vec<u8> {
    [set, &[0xff]].concat()
}

impl Sets {
    pub fn new(store: Store, has_occurrences: bool) -> Self {
        let (name, found, value, run) = Default::default();
        Self { store, has_occurrences, name, found, value, run }
    }

    /// Adds a member to a set of `count` members, and says whether it is new.
    ///
    /// Its value is the count with it. At least once, a crash can keep a member and lose the count,
    /// and that value then shows that it is still to be counted.
    pub fn insert(&mut self, set: SetName, member: &[u8], count: &mut i64) -> bool {
        let name = set.member(member, &mut self.name);
        if let Value::Doc(place) = self.store.get(name, &mut self.found)
            && place.as_i64() <= Some(*count)
        {
            return false;
        }
        *count += 1;
        self.store.put(name, self.value.clear().int(*count).finish());
        if self.has_occurrences {
            self.store.put(set.occurrence(member, &mut self.name), Doc::NULL);
        }
        true
    }

    /// The same for a whole number, in the entry of its run. There it has the count above its low bits.
    pub fn insert_whole(&mut self, set: SetName, member: i64, count: &mut i64) {
        let low_bits = |number: i64| number & ((1 << RUN_BITS) - 1);
        let mut run = [RUN; 9];
        run[1..].copy_from_slice(&(member >> RUN_BITS).to_be_bytes());
        let name = set.member(&run, &mut self.name);
        let members = match self.store.get(name, &mut self.found) {
            Value::Bytes(members) => members,
            _ => &[],
        };
        let stored = members.as_chunks().0.iter().map(|bytes| i64::from_le_bytes(*bytes));
        let index = match stored.enumerate().find(|(_, it)| low_bits(*it) == low_bits(member)) {
            Some((_, found)) if found >> RUN_BITS <= *count => return,
            Some((index, _)) => index,
            None => members.len() / 8,
        };
        *count += 1;
        members.clone_into(&mut self.run);
        self.run.resize(members.len().max(8 * index + 8), 0);
        self.run.as_chunks_mut().0[index] = (*count << RUN_BITS | low_bits(member)).to_le_bytes();
        self.store.put(name, &self.run[..]);
    }

    /// Changes how many rows of a table have the member, and returns that. Its value is this number.
    pub fn count_rows(&mut self, set: SetName, member: &[u8], change: i64) -> i64 {
        let before = self.get(set, member).doc().ok().and_then(Doc::as_i64).unwrap_or(0);
        let rows = self.value.clear().int(before + change).finish();
        self.store.put(&self.name, if before + change > 0 { rows.into() } else { Value::Null });
        before + change
    }

    pub fn get(&mut self, set: SetName, member: &[u8]) -> Value<'_> {
        self.store.get(set.member(member, &mut self.name), &mut self.found)
    }

    pub fn put(&mut self, set: SetName, member: &[u8], value: Value) {
        self.store.put(set.member(member, &mut self.name), value);
    }

    /// Walks the members that begin with `first`, and those beyond. Also gives where in a key the member is.
    pub fn members_from(&mut self, set: SetName, first: &[u8], downwards: bool) -> (Scan, usize) {
        let first_name = set.member(first, &mut self.name);
        let prefix = &first_name[..first_name.len() - first.len()];
        let scan = if downwards {
            let end = [first_name, &[0xff; HASH_LEN + 1][..]].concat();
            self.store.scan(prefix, Some(&end)).reverse()
        } else {
            self.store.scan(first_name, Some(&end_of(prefix)))
        };
        (scan, prefix.len())
    }

    /// The times of the nearest earlier and later sets that have the member, up to `reach` away.
    pub fn neighbours(&mut self, set: SetName, member: &[u8], reach: i64) -> [Option<i64>; 2] {
        let mut at = |time: i64| {
            SetName { time: time.max(0), ..set }.occurrence(member, &mut self.name).clone()
        };
        let earlier = self.store.scan(&at(set.time - reach), Some(&at(set.time))).reverse();
        let later = self.store.scan(&at(set.time + 1), Some(&at(set.time + reach + 1)));
        [earlier, later].map(|scan| {
            let mut scan = scan.limit(1);
            scan.next_entry()?.0.last_chunk().copied().map(i64::from_be_bytes)
        })
    }

    /// Moves some members to `target`, which has `count`, and says whether none is left.
    pub fn move_some(&mut self, source: &mut Absorbed, target: SetName, count: &mut i64) -> bool {
        let from = SetName { time: source.time, ..target }.member(&source.next, &mut self.name);
        let set_len = from.len() - source.next.len();
        let mut members = self.store.scan(from, Some(&end_of(&from[..set_len])));
        let mut moved = 0;
        while let Some((name, _)) = members.next_entry() {
            if moved == MEMBERS_IN_A_CALL {
                source.next = name[set_len..].to_vec();
                return false;
            }
            self.insert(target, &name[set_len..], count);
            self.store.delete(name);
            moved += 1;
        }
        true
    }

    /// Deletes a set. What one call cannot do is left to a chore.
    pub fn delete(&mut self, set: SetName) {
        let first = set.member(&[], &mut self.name).clone();
        self.delete_from(&first);
    }

    /// Leaves all of that to a chore.
    #[inline(never)]
    pub fn delete_soon(&mut self, set: SetName) {
        Clock::Stream.set_timer(chores::AT_ONCE, set.member(&[], &mut self.name));
    }

    /// Deletes the members of a set from the one with this key on.
    pub fn delete_from(&mut self, first: &[u8]) {
        let Some(set_len) = set_len(first) else { return };
        let mut members = self.store.scan(first, Some(&end_of(&first[..set_len])));
        let mut deleted = 0;
        while let Some((name, _)) = members.next_entry() {
            if deleted == MEMBERS_IN_A_CALL {
                return Clock::Stream.set_timer(chores::AT_ONCE, name);
            }
            self.store.delete(name);
            if self.has_occurrences {
                let (start, rest) = name.split_at(set_len - TIME_LEN);
                let mut occurrence = [start, &rest[TIME_LEN..], &rest[..TIME_LEN]].concat();
                occurrence[PRIVATE_PREFIX.len()] = Kind::Occurrence as u8;
                self.store.delete(&occurrence);
            }
            deleted += 1;
        }
    }
}
