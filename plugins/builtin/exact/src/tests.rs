use num_bigint::BigInt;
use num_rational::BigRational;
use num_traits::{ToPrimitive, Zero};
use proptest::prelude::*;
use wasmstreams::Builder;

use crate::{Decimal, Quotient, Rounding};

fn number(json: &str) -> Decimal {
    Decimal::read(Builder::new().json(json.as_bytes()).unwrap().finish()).unwrap()
}

fn power(exponent: i32) -> BigRational {
    BigRational::from(BigInt::from(10)).pow(exponent)
}

fn ratio(decimal: &Decimal) -> BigRational {
    BigRational::from(decimal.big()) * power(decimal.exponent)
}

fn decimals() -> impl Strategy<Value = Decimal> {
    let mantissa = prop_oneof![
        (-130i128..130),
        any::<i32>().prop_map(i128::from),
        any::<i64>().prop_map(i128::from),
        any::<i128>(),
        (0u32..70, 0u32..20).prop_map(|(twos, fives)| 5i128.pow(fives) << twos),
        Just(i64::MIN.into()),
    ];
    (mantissa, prop_oneof![-3i64..=0, -25i64..25, -330i64..330])
        .prop_map(|(mantissa, exponent)| Decimal::from_big(mantissa.into(), exponent).unwrap())
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(3000))]

    #[test]
    fn agrees_with_fractions(a in decimals(), b in decimals()) {
        let (x, y) = (ratio(&a), ratio(&b));
        assert_eq!(ratio(&a.checked_add(&b).unwrap()), &x + &y);
        assert_eq!(ratio(&a.checked_sub(&b).unwrap()), &x - &y);
        assert_eq!(ratio(&a.checked_mul(&b).unwrap()), &x * &y);
        assert_eq!(a.cmp(&b), x.cmp(&y));
        assert_eq!(ratio(&a.normalized()), x);
        assert_eq!(number(&a.to_string()), a);
        match a.divide(&b) {
            None => assert!(y.is_zero()),
            Some(Quotient::Exact(exact)) => assert_eq!(ratio(&exact), x / y),
            Some(Quotient::Rounded(float)) => assert_eq!(Some(float), (x / y).to_f64()),
        }
    }

    #[test]
    fn a_product_divides_exactly(a in decimals(), b in decimals()) {
        prop_assume!(b.signum() != 0 && a.digits().len() <= 38);
        assert_eq!(a.checked_mul(&b).unwrap().divide(&b), Some(Quotient::Exact(a)));
    }

    #[test]
    fn rounds_as_fractions_do(a in decimals(), scale in -3..30) {
        let scaled = ratio(&a) * power(scale);
        for (rounding, want) in [
            (Rounding::Floor, scaled.floor()),
            (Rounding::Ceiling, scaled.ceil()),
            (Rounding::TowardZero, scaled.trunc()),
            (Rounding::HalfAwayFromZero, scaled.round()),
        ] {
            let rounded = a.round(scale, rounding).unwrap();
            assert_eq!((rounded.big(), rounded.exponent), (want.to_integer(), -scale));
        }
    }

    #[test]
    fn a_float_is_what_it_prints_as(float in prop_oneof![any::<f64>(), any::<i32>().prop_map(|n| f64::from(n) / 1000.0)]) {
        assert_eq!(Decimal::from_f64(float), Decimal::parse(ryu_js::Buffer::new().format(float)));
    }
}

#[test]
fn keeps_the_scale() {
    let sum = |a, b| number(a).checked_add(&number(b)).unwrap().to_string();
    assert_eq!(
        [sum("0.1", "0.2"), sum("0.10", "0.2"), sum("1e+308", "0")],
        ["0.3".into(), "0.30".into(), format!("1{}", "0".repeat(308))]
    );
    let rounded = ["2.345", "2.355", "-2.345", "7"]
        .map(|text| number(text).round(2, Rounding::HalfEven).unwrap().to_string());
    assert_eq!(rounded, ["2.34", "2.36", "-2.34", "7.00"]);
}

#[test]
fn far_exponents_are_quick() {
    let (huge, tiny) = (number("1e999999999"), number("1e-999999999"));
    assert_eq!(huge.checked_add(&tiny), None);
    assert_eq!(huge.checked_mul(&huge), None);
    assert!(tiny < huge && tiny.signum() > 0);
    assert_eq!(tiny.round(0, Rounding::Ceiling), Some(1.into()));
    assert_eq!(huge.round(0, Rounding::Floor), None);
    assert_eq!(huge.divide(&tiny), Some(Quotient::Rounded(f64::INFINITY)));
}
