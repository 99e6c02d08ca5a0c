//! The ABI's imports, on the in-memory host. Each takes addresses of live memory, as the real ones do.

#![allow(clippy::too_many_arguments)]

use std::ops::Bound;

use super::Data;
use super::host::{Entries, Ticker, current};
use crate::abi::{self, Span};
use crate::host::Level;
use crate::{Clock, Doc};

const MAX_KEY: usize = 32 << 10;
/// With the default `max.request.size`.
const MAX_ENTRY: usize = (1 << 20) - (1 << 10);

unsafe fn bytes<'a>(address: *const u8, len: usize) -> &'a [u8] {
    unsafe { Span { address, len: len as isize }.bytes() }
}

unsafe fn text(address: *const u8, len: usize) -> String {
    String::from_utf8_lossy(unsafe { bytes(address, len) }).into_owned()
}

unsafe fn key<'a>(address: *const u8, len: usize) -> &'a [u8] {
    assert!(len <= MAX_KEY, "a key of {len} bytes is over the limit");
    unsafe { bytes(address, len) }
}

unsafe fn metric(address: *const u8, len: usize) -> String {
    let name = unsafe { text(address, len) };
    let valid = name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'));
    assert!(valid && len <= 64, "{name:?} is no name for a metric");
    name
}

unsafe fn answer(data: &[u8], buffer: *mut u8, limit: usize) -> i32 {
    if data.len() <= limit {
        unsafe { buffer.copy_from_nonoverlapping(data.as_ptr(), data.len()) };
    }
    data.len() as i32
}

macro_rules! reads {
    ($tables:ident, $get:ident, $scan:ident) => {
        pub unsafe fn $get(
            index: u32,
            address: *const u8,
            len: usize,
            buffer: *mut u8,
            limit: usize,
        ) -> i32 {
            current(|host| match host.$tables[index as usize].get(unsafe { key(address, len) }) {
                Some(data) => unsafe {
                    answer(&[&[data.kind], &data.bytes[..]].concat(), buffer, limit)
                },
                None => -1,
            })
        }

        pub unsafe fn $scan(
            index: u32,
            from: *const u8,
            from_len: usize,
            to: *const u8,
            to_len: isize,
            reverse: u32,
            max: u32,
            buffer: *mut u8,
            limit: usize,
        ) -> i32 {
            let from = unsafe { bytes(from, from_len) };
            let to = usize::try_from(to_len).ok().map(|len| unsafe { bytes(to, len) });
            let page = current(|host| {
                page(&host.$tables[index as usize], from, to, reverse == 1, max, limit)
            });
            unsafe { answer(&page, buffer, limit) }
        }
    };
}

reads!(stores, store_get, store_scan);
reads!(globals, global_get, global_scan);

fn page(
    entries: &Entries,
    from: &[u8],
    to: Option<&[u8]>,
    reverse: bool,
    max: u32,
    limit: usize,
) -> Vec<u8> {
    let end = to.map_or(Bound::Unbounded, |to| Bound::Excluded(to.max(from)));
    let mut range = entries.range::<[u8], _>((Bound::Included(from), end));
    let ordered = std::iter::from_fn(|| if reverse { range.next_back() } else { range.next() });
    let mut page = Vec::new();
    for (key, data) in ordered.take(max as usize) {
        let [key_len, value_len] = [key, &data.bytes].map(|part| (part.len() as u32).to_le_bytes());
        let entry = [&key_len[..], &value_len, &[data.kind], key, &data.bytes].concat();
        if !page.is_empty() && page.len() + entry.len() > limit {
            break;
        }
        page.extend(entry);
    }
    page
}

pub unsafe fn store_put(
    store: u32,
    address: *const u8,
    len: usize,
    kind: u32,
    value: *const u8,
    value_len: usize,
) {
    assert!(
        len + value_len <= MAX_ENTRY,
        "an entry of {} bytes is over the limit",
        len + value_len
    );
    let data = Data { kind: kind as u8, bytes: unsafe { bytes(value, value_len) }.into() };
    let value = (data.kind != abi::NULL).then_some(data);
    current(|host| host.write(store as usize, unsafe { key(address, len) }, value));
}

pub unsafe fn store_delete(store: u32, address: *const u8, len: usize) {
    current(|host| host.write(store as usize, unsafe { key(address, len) }, None));
}

unsafe fn write_timer(clock: u32, due: i64, address: *const u8, len: usize, present: bool) {
    let timer = (Clock::ALL[clock as usize], due, unsafe { key(address, len) }.into());
    current(|host| host.write_timer(timer, present));
}

pub unsafe fn timer_set(clock: u32, due: i64, key: *const u8, len: usize) {
    unsafe { write_timer(clock, due, key, len, true) }
}

pub unsafe fn timer_cancel(clock: u32, due: i64, key: *const u8, len: usize) {
    unsafe { write_timer(clock, due, key, len, false) }
}

pub unsafe fn resume_at(position: *const u8, len: usize) {
    assert!(len > 0, "a position is not empty");
    current(|host| {
        assert!(!host.stores.is_empty(), "instalments need a store");
        host.position = Some(unsafe { bytes(position, len) }.into());
    });
}

pub unsafe fn watermark_advance(time: i64) -> i64 {
    current(|host| {
        let watermark = &mut host.progress.watermark;
        *watermark.insert(watermark.unwrap_or(-1).max(time))
    })
}

pub unsafe fn watermark_highest() -> i64 {
    current(|host| host.progress.watermark.unwrap_or(-1))
}

pub unsafe fn zone_offset(zone: *const u8, len: usize, _time: i64) -> i64 {
    if unsafe { std::slice::from_raw_parts(zone, len) } == b"UTC" { 0 } else { i64::MIN }
}

pub unsafe fn declare(manifest: *const u8, len: usize) {
    let manifest = crate::Doc::new(unsafe { std::slice::from_raw_parts(manifest, len) });
    current(|host| {
        assert!(host.starting, "declare is only for a plugin that is starting");
        host.manifest = manifest.into();
    });
}

pub unsafe fn watermark_idle(after: i64) {
    current(|host| {
        assert!(host.starting, "watermark_idle is only for a plugin that is starting");
        host.idle = Some(after);
    });
}

pub unsafe fn schedule(clock: u32, interval: i64) -> u32 {
    let clock = Clock::ALL[clock as usize];
    assert!(clock != Clock::Watermark && interval > 0, "no schedule of {interval} ms on {clock:?}");
    current(|host| {
        assert!(host.starting, "schedule is only for a plugin that is starting");
        let due = Some(if clock == Clock::Wall { interval } else { 0 });
        host.progress.schedules.push(Ticker { clock, interval, due });
        host.progress.schedules.len() as u32 - 1
    })
}

pub unsafe fn schedule_cancel(schedule: u32) {
    current(|host| host.progress.schedules[schedule as usize].due = None);
}

pub unsafe fn counter_add(name: *const u8, len: usize, amount: i64) {
    let amount = u64::try_from(amount).expect("a counter's amount is not negative");
    current(|host| {
        *host.progress.counters.entry(unsafe { metric(name, len) }).or_default() += amount
    });
}

pub unsafe fn gauge_set(name: *const u8, len: usize, value: f64) {
    current(|host| host.progress.gauges.insert(unsafe { metric(name, len) }, value));
}

pub unsafe fn schema_get(request: *const u8, len: usize, buffer: *mut u8, limit: usize) -> i32 {
    let request = Doc::new(unsafe { bytes(request, len) }).to_string();
    let found = current(|host| host.schemas.get(&request).cloned());
    let found = found.unwrap_or_else(|| Data::from_json(r#"{"error":"no such schema"}"#));
    if found.kind == abi::NULL { -2 } else { unsafe { answer(&found.bytes, buffer, limit) } }
}

pub unsafe fn log(level: u32, line: *const u8, len: usize) {
    let level = [Level::Debug, Level::Info, Level::Warning, Level::Error][level as usize];
    current(|host| host.logs.push((level, unsafe { text(line, len) })));
}

pub unsafe fn abort(message: *const u8, len: usize) {
    panic!("{}", unsafe { text(message, len) });
}
