//! Rust types to documents and back.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use wasmstreams::Builder;

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Shape {
    Point,
    Circle(f32),
    Line(i8, i8),
    Square { side: u8 },
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Drawing<'a> {
    name: &'a str,
    layer: Option<char>,
    shapes: BTreeMap<i32, Shape>,
    extremes: (i128, u128),
}

#[test]
fn types_have_the_shapes_of_serde_json() {
    let shapes = [Shape::Point, Shape::Circle(0.1), Shape::Line(-1, 1), Shape::Square { side: 2 }];
    let drawing = Drawing {
        name: "é",
        layer: None,
        shapes: (-1..).zip(shapes).collect(),
        extremes: (i128::MIN, u128::MAX),
    };
    let mut builder = Builder::new();
    let doc = builder.encode(&drawing).unwrap();
    assert_eq!(doc.to_string(), serde_json::to_string(&drawing).unwrap());
    assert_eq!(doc.decode::<Drawing>().unwrap(), drawing);
}

#[test]
fn errors_name_the_field() {
    let error = |text: &str| {
        Builder::new()
            .json(text.as_bytes())
            .unwrap()
            .finish()
            .decode::<Drawing>()
            .unwrap_err()
            .to_string()
    };
    assert_eq!(
        error(r#"{"shapes":{"1":{"Line":[1,300]}}}"#),
        "shapes.1.Line.1: invalid value: integer `300`, expected i8"
    );
    assert_eq!(
        error(r#"{"extremes":[1,2.0,3]}"#),
        "extremes: invalid length 3, expected fewer items"
    );
    assert_eq!(error("{}"), "missing field `name`");
    assert!(error(r#"{"a.b":1}"#).starts_with("a\\.b: unknown field"));
}

#[test]
fn awkward_values_decode() {
    let mut builder = Builder::new();
    let rounds_twice = f32::from_bits(0x15ae_43fd);
    assert_eq!(builder.encode(&rounds_twice).unwrap().decode::<f32>().unwrap(), rounds_twice);
    assert_eq!(builder.clear().bytes(b"ab").finish().decode::<Vec<u8>>().unwrap(), b"ab");
    let wide = builder.clear().encode(&(1u128 << 64)).unwrap();
    assert_eq!(wide.decode::<serde_json::Value>().unwrap(), 2f64.powi(64));
    assert_eq!(wide.decode::<i128>().unwrap(), 1 << 64);
    let huge = builder.clear().decimal(400).int(1).finish();
    assert!(huge.decode::<f64>().unwrap_err().to_string().contains("does not fit"));
}
