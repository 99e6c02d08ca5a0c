//! A Rust guest for the tests and benchmarks. `fixtures_ci_test.go` holds the
//! command that builds `guest.wasm`, and checks it against this source.
#![no_std]

use core::hint::black_box;

const RECORD: &[u8] = br#"{"id":"7f3a9c52-1b4e","customer":"c-10482","country":"NL","items":[{"sku":"A-1","count":2}],"note":"leave at the \"back\" door, please","paid":true,"placed":1767225600000,"amount":12950}"#;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    core::arch::wasm32::unreachable()
}

/// Finds a number in the record without building anything.
#[unsafe(no_mangle)]
pub extern "C" fn scan(times: u32) -> i64 {
    (0..times)
        .map(|_| field(black_box(RECORD), black_box(b"amount")))
        .sum()
}

fn field(data: &[u8], name: &[u8]) -> i64 {
    let (mut depth, mut i) = (0, 0);
    while i < data.len() {
        match data[i] {
            b'{' | b'[' => depth += 1,
            b'}' | b']' => depth -= 1,
            b'"' => {
                let start = i + 1;
                i = end_of_string(data, start);
                if depth == 1 && data[i + 1] == b':' && &data[start..i] == name {
                    return data[i + 2..]
                        .iter()
                        .take_while(|b| b.is_ascii_digit())
                        .fold(0, |n, b| n * 10 + i64::from(b - b'0'));
                }
            }
            _ => {}
        }
        i += 1;
    }
    -1
}

fn end_of_string(data: &[u8], mut i: usize) -> usize {
    while data[i] != b'"' {
        i += if data[i] == b'\\' { 2 } else { 1 };
    }
    i
}

/// Panics, out of sight of the optimiser.
#[unsafe(no_mangle)]
pub extern "C" fn explode() -> usize {
    value(black_box(b"["), 0, &mut [], &mut 0)
}

/// Copies every scalar out of the record, by recursive descent.
#[unsafe(no_mangle)]
pub extern "C" fn parse(times: u32) -> i64 {
    let mut out = [0; 256];
    (0..times)
        .map(|_| {
            let mut length = 0;
            value(black_box(RECORD), 0, black_box(&mut out), &mut length);
            length as i64
        })
        .sum()
}

fn value(data: &[u8], mut i: usize, out: &mut [u8], length: &mut usize) -> usize {
    let start = i;
    match data[i] {
        b'{' | b'[' => {
            while !matches!(data[i], b'}' | b']') {
                i = value(data, i + 1, out, length);
            }
            return i + 1;
        }
        b'"' => i = end_of_string(data, i + 1) + 1,
        _ => {
            while data[i].is_ascii_alphanumeric() {
                i += 1;
            }
        }
    }
    out[*length..][..i - start].copy_from_slice(&data[start..i]);
    *length += i - start;
    i
}
