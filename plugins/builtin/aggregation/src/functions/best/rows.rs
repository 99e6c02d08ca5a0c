//! Taking rows back. For a table, all candidates are also kept in the store, in their order, so that
//! the next best is at hand when one of the best goes.
//!
//! A member is the sort key of a rank and a value. Its entry lists each way in which those are
//! written, as `[count, rank, value]`. Members that are too long for a key share their beginning, and
//! are put in order as they are read.

use wasmstreams::{Builder, Doc, Item, Result, Value};

use super::{Best, Candidate, RankBy};
use crate::order;
use crate::private;
use crate::sets::{SetName, Sets};

/// How much of a member is in order in its key.
const ORDERED_LEN: usize = 1024;

/// Stands in front of text where the greatest is best, since any number is better. No sort key begins with it.
const BELOW_NUMBERS: u8 = 0;

impl Best {
    /// Adds the input as a row of a table.
    pub fn add_row(&mut self, sets: &mut Sets, set: SetName) -> Result<()> {
        if let Some(row) = self.input.get(0) {
            count_in(sets, set, self.sort_key(row)?, row, 1)?;
        }
        self.add_input().map(drop)
    }

    /// Takes the input back.
    pub fn remove_row(&mut self, sets: &mut Sets, set: SetName) -> Result<()> {
        let input = std::mem::take(&mut self.input);
        let removed = input.get(0).map_or(Ok(()), |row| self.remove(sets, set, row));
        self.input = input;
        removed
    }

    fn remove(&mut self, sets: &mut Sets, set: SetName, row: Candidate) -> Result<()> {
        let left = count_in(sets, set, self.sort_key(row)?, row, -1)?;
        let Some(index) = self.kept.iter().position(|kept| kept.is_spelled_as(row)) else {
            return Ok(());
        };
        // Only a full list can have left any out.
        let worst =
            self.kept.get(self.limit - 1).map(|last| self.ordered_part(last)).transpose()?;
        self.kept.offsets.remove(index);
        if matches!(self.by, RankBy::DistinctValue) {
            self.offer_all(left.finish().into())?;
        }
        match worst {
            Some(worst) if self.kept.offsets.len() < self.limit => self.refill(sets, set, &worst),
            _ => Ok(()),
        }
    }

    /// Fills the list from the members that begin with `worst`, and those beyond. All better ones are in it.
    fn refill(&mut self, sets: &mut Sets, set: SetName, worst: &[u8]) -> Result<()> {
        while let Some(last) = self.kept.get(self.kept.offsets.len().wrapping_sub(1))
            && self.ordered_part(last)? == worst
        {
            self.kept.offsets.pop();
        }
        let (mut members, set_len) = sets.members_from(set, worst, self.takes_greatest);
        let mut previous = Vec::new();
        while let Some((name, entry)) = members.next_entry() {
            let member = &name[set_len..name.len().min(set_len + ORDERED_LEN)];
            if self.kept.offsets.len() == self.limit && member != previous {
                break;
            }
            self.offer_all(entry)?;
            previous = member.to_vec();
        }
        Ok(())
    }

    fn sort_key(&self, candidate: Candidate) -> Result<Vec<u8>> {
        let mut key = Vec::new();
        if self.takes_greatest && self.ranks_by_list() {
            for part in super::parts_of(candidate.rank)? {
                let part = part?;
                key.extend(super::text_of(part).map(|_| BELOW_NUMBERS));
                order::append_sort_key(part, &mut key)?;
            }
        } else {
            if self.takes_greatest && self.text_rank(candidate).is_some() {
                key.push(BELOW_NUMBERS);
            }
            order::append_sort_key(candidate.rank, &mut key)?;
        }
        order::append_sort_key(candidate.value, &mut key)?;
        Ok(key)
    }

    fn ordered_part(&self, candidate: Candidate) -> Result<Vec<u8>> {
        let mut key = self.sort_key(candidate)?;
        key.truncate(ORDERED_LEN);
        Ok(key)
    }

    fn offer_all(&mut self, entry: Value) -> Result<()> {
        for (count, candidate) in spellings(entry)? {
            (0..count).take(self.limit).try_for_each(|_| self.offer(candidate).map(drop))?;
        }
        Ok(())
    }
}

impl Candidate<'_> {
    fn is_spelled_as(self, other: Candidate) -> bool {
        super::spelling(self, other).is_eq()
    }
}

fn spellings(entry: Value<'_>) -> Result<Vec<(i64, Candidate<'_>)>> {
    let Value::Doc(entry) = entry else { return Ok(Vec::new()) };
    let Item::Array(spellings) = entry.item()? else { return Err(common::foreign_entry()) };
    fn read(spelling: Doc<'_>) -> Option<(i64, Candidate<'_>)> {
        let [count, rank, value] = [0, 1, 2].map(|index| spelling.at(index).ok().flatten());
        Some((count?.as_i64()?, Candidate { rank: rank?, value: value? }))
    }
    spellings.map(|spelling| read(spelling?).ok_or_else(common::foreign_entry)).collect()
}

/// Changes how often the set has the row, whose sort key is `member`, and returns that member's new entry.
fn count_in(
    sets: &mut Sets,
    set: SetName,
    mut member: Vec<u8>,
    row: Candidate,
    change: i64,
) -> Result<Builder> {
    private::shorten(&mut member, ORDERED_LEN);
    let mut all = spellings(sets.get(set, &member))?;
    match all.iter_mut().find(|(_, spelling)| spelling.is_spelled_as(row)) {
        Some((count, _)) => *count += change,
        None => all.push((change, row)),
    }
    all.retain(|(count, _)| *count > 0);

    let (mut entry, is_empty) = (Builder::new(), all.is_empty());
    entry.array(all.len());
    for (count, spelling) in all {
        entry.array(3).int(count).doc(spelling.rank).doc(spelling.value);
    }
    sets.put(set, &member, if is_empty { Value::Null } else { entry.finish().into() });
    Ok(entry)
}
