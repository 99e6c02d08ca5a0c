//! An object's fields, in the order that they were added.

use std::hash::BuildHasher;

use hashbrown::HashTable;

use super::{Pool, Recycled, Text, Val};

/// Up to this many fields, a search is quicker than a hash.
pub const FEW: usize = 32;

#[derive(Default)]
pub struct Object<'a> {
    fields: Vec<(Text<'a>, Val<'a>)>,
    /// The positions of the fields, when they are more than `FEW`.
    positions: HashTable<usize>,
}

pub fn hash(name: &[u8]) -> u64 {
    foldhash::quality::FixedState::default().hash_one(name)
}

/// Tells most names apart without comparing them, which in WebAssembly is a call.
#[inline(always)]
pub fn digest(name: &[u8]) -> u32 {
    let byte = |byte: Option<&u8>| byte.copied().unwrap_or(0);
    let middle = name.get(name.len() / 2);
    u32::from_le_bytes([name.len() as u8, byte(name.first()), byte(middle), byte(name.last())])
}

impl<'a> Object<'a> {
    pub fn len(&self) -> usize {
        self.fields.len()
    }

    pub fn iter(&self) -> std::slice::Iter<'_, (Text<'a>, Val<'a>)> {
        self.fields.iter()
    }

    pub fn sorted(&self) -> Vec<&(Text<'a>, Val<'a>)> {
        let mut fields: Vec<_> = self.iter().collect();
        fields.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        fields
    }

    #[inline]
    fn position(&self, name: &str) -> Option<usize> {
        if self.len() > FEW {
            return self
                .positions
                .find(hash(name.as_bytes()), |&at| *self.fields[at].0 == *name)
                .copied();
        }
        let wanted = digest(name.as_bytes());
        self.iter().position(|(other, _)| {
            other.len() == name.len() && digest(other.as_bytes()) == wanted && **other == *name
        })
    }

    pub fn get(&self, name: &str) -> Option<&Val<'a>> {
        self.position(name).map(|at| &self.fields[at].1)
    }

    pub fn get_mut(&mut self, name: &str) -> Option<&mut Val<'a>> {
        self.position(name).map(|at| &mut self.fields[at].1)
    }

    pub fn insert(&mut self, name: Text<'a>, value: Val<'a>) {
        match self.get_mut(&name) {
            Some(old) => *old = value,
            None => self.push(name, value),
        }
    }

    /// Adds a field whose name is known to be new.
    #[inline]
    pub fn push(&mut self, name: Text<'a>, value: Val<'a>) {
        self.fields.push((name, value));
        if self.len() > FEW {
            self.index_new_fields();
        }
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&str) -> bool) {
        self.fields.retain(|(name, _)| keep(name));
        self.positions.clear();
        if self.len() > FEW {
            self.index_new_fields();
        }
    }

    #[inline(never)]
    fn index_new_fields(&mut self) {
        let hash_at = |at: &usize| hash(self.fields[*at].0.as_bytes());
        for at in self.positions.len()..self.fields.len() {
            self.positions.insert_unique(hash_at(&at), at, hash_at);
        }
    }
}

impl Clone for Object<'_> {
    fn clone(&self) -> Self {
        Self { fields: self.fields.clone(), positions: self.positions.clone() }
    }

    // The derived one would not keep the memory.
    fn clone_from(&mut self, source: &Self) {
        self.fields.clone_from(&source.fields);
        self.positions.clear();
        if self.len() > FEW {
            self.index_new_fields();
        }
    }
}

// SAFETY: only objects name this pool, and an empty one borrows nothing.
unsafe impl Recycled for Object<'_> {
    const POOL: Pool = Pool::Objects;

    fn empty(&mut self) -> usize {
        self.fields.clear();
        self.positions.clear();
        self.fields.capacity() * size_of::<(Text, Val)>()
    }
}
