//! Finds, sets and deletes the fields of a map in the buffer.

use super::buffer::{self, Buffer, Span};
use super::{Run, Step};

/// The name of a field.
#[derive(Clone, PartialEq, Eq)]
pub struct Name {
    /// As CBOR, in the buffer.
    encoded: Span,
    /// Its bare text, there too.
    text: Span,
    /// Its first eight bytes, which tell most names apart.
    start: u64,
}

impl Name {
    pub fn new(buffer: &Buffer, encoded: Span) -> Option<Self> {
        let text = buffer.contents(encoded)?;
        Some(Self { encoded, text, start: start_of(buffer, text) })
    }

    #[inline(always)]
    fn length_bit(&self) -> u32 {
        1 << self.text.len().min(24)
    }

    pub fn text<'b>(&self, buffer: &'b Buffer) -> &'b [u8] {
        buffer.get(self.text)
    }

    #[inline(always)]
    fn is(&self, field: &Field, buffer: &Buffer) -> bool {
        let (own, other) = (self.text, field.name);
        self.start == field.start
            && own.len() == other.len()
            && match own.len() {
                0..=8 => true,
                9..=16 => buffer.word(own.end() - 8) == buffer.word(other.end() - 8),
                _ => buffer.get(own) == buffer.get(other),
            }
    }
}

#[inline(always)]
fn start_of(buffer: &Buffer, text: Span) -> u64 {
    let word = buffer.word(text.start());
    if text.len() < 8 { word & ((1 << (8 * text.len())) - 1) } else { word }
}

/// The fields of one input that its steps read, each with its slot.
pub struct Wanted {
    pub fields: Vec<(Name, usize)>,
    /// For each hash of a name, a position in `fields` before which no name has it.
    firsts: [u8; 64],
    /// A bit for the length of each name that is shorter than 24.
    lengths: u32,
}

impl Wanted {
    pub fn new(fields: Vec<(Name, usize)>) -> Self {
        let first =
            |wanted| fields.iter().take_while(|(name, _)| hash(name.start) != wanted).count();
        let lengths = fields.iter().fold(0, |all, (name, _)| all | name.length_bit());
        Self { firsts: std::array::from_fn(|hash| first(hash).min(255) as u8), lengths, fields }
    }
}

#[inline(always)]
fn hash(start: u64) -> usize {
    (start.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58) as usize
}

struct Field {
    /// Where the head of its name is.
    at: usize,
    name: Span,
    start: u64,
    value: Span,
}

/// Visits each field, and returns how many there are and where the first begins. Null has none.
/// It may pass over a field unless `lengths` has the bit for the length of its name.
#[inline(always)]
fn each_field(
    buffer: &Buffer,
    map: Span,
    lengths: u32,
    mut visit: impl FnMut(Field),
) -> Option<(usize, usize)> {
    if map.as_number().is_some() {
        return None;
    }
    let (major, count, first) = buffer.read_head(map.start())?;
    if major != buffer::MAP {
        return (buffer.first_byte(map) == buffer::NULL).then_some((0, map.end()));
    }
    let (bytes, mut at) = (buffer.all(), first);
    for _ in 0..usize::try_from(count).ok()? {
        let len = usize::from(bytes.get(at)? ^ buffer::TEXT << 5);
        let name =
            if len < 24 { Span::new(at + 1, at + 1 + len) } else { long_name(buffer, at, map)? };
        let end = match buffer::SIZES[usize::from(*bytes.get(name.end())?)] {
            0 => buffer.skip_long(name.end(), map.end())?,
            size => name.end() + usize::from(size),
        };
        if end > map.end() {
            return None;
        }
        if len >= 24 || lengths >> len & 1 == 1 {
            let value = Span::new(name.end(), end);
            visit(Field { at, name, start: start_of(buffer, name), value });
        }
        at = end;
    }
    (at == map.end()).then_some((count as usize, first))
}

#[cold]
fn long_name(buffer: &Buffer, at: usize, map: Span) -> Option<Span> {
    let (major, len, name) = buffer.read_head(at)?;
    (major == buffer::TEXT && len <= map.len() as u64).then(|| Span::new(name, name + len as usize))
}

/// A map, and one field of it.
struct Place {
    count: usize,
    fields: Span,
    found: Option<Field>,
}

impl Run {
    /// If the input is no map, reading any of the slots gives up.
    #[inline(never)]
    pub(super) fn scan(&mut self, map: Span, Wanted { fields, firsts, lengths }: &Wanted) {
        let wanted = &fields[..];
        let Self { buffer, slots, .. } = self;
        wanted.iter().for_each(|(_, slot)| slots[*slot] = Some(Span::NULL));
        let scanned = each_field(buffer, map, *lengths, |field| {
            let candidates = &wanted[firsts[hash(field.start)].into()..];
            if let Some((_, slot)) = candidates.iter().find(|(name, _)| name.is(&field, buffer)) {
                slots[*slot] = Some(field.value);
            }
        });
        if scanned.is_none() {
            wanted.iter().for_each(|(_, slot)| slots[*slot] = None);
        }
    }

    /// The field whose name is the value `key`, or null.
    pub(super) fn field(&self, map: Span, key: Span) -> Option<Span> {
        self.buffer.text(key).and_then(wasmstreams::doc::utf8)?;
        let found = self.find(map, &Name::new(&self.buffer, key)?)?.found;
        Some(found.map_or(Span::NULL, |field| field.value))
    }

    /// Gives up where the name repeats.
    #[inline(never)]
    fn find(&self, map: Span, name: &Name) -> Option<Place> {
        let (mut found, mut repeats) = (None, false);
        let (count, first) = each_field(&self.buffer, map, name.length_bit(), |field| {
            if name.is(&field, &self.buffer) {
                repeats |= found.replace(field).is_some();
            }
        })?;
        (!repeats).then(|| Place { count, fields: Span::new(first, map.end()), found })
    }

    /// The map again, with the field set to a value, or left out.
    fn splice(
        &mut self,
        Place { count, fields, found }: Place,
        name: &Name,
        value: Option<Span>,
    ) -> Span {
        let (start, end) = (self.buffer.len(), fields.end());
        self.buffer
            .head(buffer::MAP, count - usize::from(found.is_some()) + usize::from(value.is_some()));
        let (before, after) = found.map_or((end, end), |field| (field.at, field.value.end()));
        self.buffer.copy(Span::new(fields.start(), before));
        if let Some(value) = value {
            self.buffer.copy(name.encoded);
            self.buffer.copy(value);
        }
        self.buffer.copy(Span::new(after, end));
        self.buffer.since(start)
    }

    #[inline(never)]
    pub(super) fn assign(&mut self, path: &[Name], change: &Step, old: Span) -> Option<Span> {
        // With no result the field is deleted, which is left to the evaluator.
        let Some((name, rest)) = path.split_first() else { return self.required(change, old) };
        let place = self.find(old, name)?;
        let new = self.assign(
            rest,
            change,
            place.found.as_ref().map_or(Span::NULL, |field| field.value),
        )?;
        let new = self.encoded(new);
        Some(self.splice(place, name, Some(new)))
    }

    #[inline(never)]
    pub(super) fn delete(&mut self, paths: &[Vec<Name>], map: Span) -> Option<Span> {
        paths.iter().try_fold(map, |map, path| self.delete_one(path, map))
    }

    fn delete_one(&mut self, path: &[Name], map: Span) -> Option<Span> {
        let (name, rest) = path.split_first()?;
        let place = self.find(map, name)?;
        let Some(field) = &place.found else { return Some(map) };
        let kept = if rest.is_empty() { None } else { Some(self.delete_one(rest, field.value)?) };
        Some(self.splice(place, name, kept))
    }
}
