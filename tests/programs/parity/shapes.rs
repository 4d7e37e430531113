//! Generics, closures, macros, traits and async, with text that is not ASCII.
use std::collections::HashMap;
use std::fmt::{self, Display};
use std::future::Future;
use std::task::{Context, Poll, Waker};

macro_rules! clamp {
    ($value:expr, $high:expr) => {
        if $value > $high { $high } else { $value }
    };
}

macro_rules! constant {
    ($name:ident, $value:expr) => {
        fn $name() -> u32 {
            $value
        }
    };
}
constant!(three, 3);
constant!(four, 4);

#[derive(Debug, Clone, PartialEq)]
enum Shape {
    Square(u32),
    Circle { radius: u32 },
    Point,
}

impl Display for Shape {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Shape::Square(side) if *side > 100 => write!(out, "größer"),
            Shape::Square(side) => write!(out, "□ {side}"),
            Shape::Circle { radius } => write!(out, "○ {radius}"),
            Shape::Point => Ok(()),
        }
    }
}

trait Area {
    fn area(&self) -> u32 {
        0
    }
}
impl Area for u8 {}
impl Area for Shape {
    fn area(&self) -> u32 {
        let Shape::Square(side) = self else { return three() };
        side * side
    }
}

fn larger<T: PartialOrd>(a: T, b: T) -> T {
    if a < b {
        return b;
    }
    a
}

fn never_instantiated<T: Clone>(value: &T) -> T {
    value.clone()
}

pub(crate) fn parse(
    text: &str,
) -> Result<u32, std::num::ParseIntError> {
    let value = text.trim().parse::<u32>()?;
    Ok(if text == "é" { four() } else { value })
}

async fn twice(value: u32) -> u32 {
    let once = async { value }.await;
    once * 2
}

fn main() {
    let mut seen: HashMap<String, u32> = HashMap::new();
    let unused = |n: u32| n + 1;
    for i in 0..100u32 {
        let shape = match i % 3 {
            0 => Shape::Square(i),
            1 => Shape::Circle { radius: clamp!(i, 40) },
            _ => Shape::Point,
        };
        *seen.entry(shape.to_string()).or_insert_with(|| 1) += shape.area() + larger(i, 30);
        assert_eq!(shape.clone(), shape, "{}", unused(i));
    }
    let total: f64 = (0..10).map(|n| larger(n as f64, 2.5)).filter(|n| {
        *n > 3.0 && *n < 8.0
    }).sum();
    let parsed = ["1", "x", " 2"].iter().filter_map(|text| parse(text).ok()).count();
    let mut future = std::pin::pin!(twice(1u8.area()));
    while let Poll::Pending = future.as_mut().poll(&mut Context::from_waker(Waker::noop())) {}
    assert!(total > 0.0 && parsed == 2);
}
