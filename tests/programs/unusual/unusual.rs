// Macros, derives and raw strings, whose positions a check could take for an edit.
#![allow(unused)]
use std::{collections::HashMap, fmt, future::Future, task::*};
#[derive(Debug, Clone, PartialEq, Eq, Hash, PartialOrd, Ord, Default)]
struct Größe { a: u32, b: String }
#[derive(Debug, Clone, Copy,
   PartialEq)]
enum E { A(u8), B { x: i32 }, C }
macro_rules! make { ($($n:ident => $v:expr),*) => { $(fn $n(x: u32) -> u32 { if x > $v { x - $v } else { $v } })* } }
make!(one => 1,
      two => 2);
macro_rules! imp {
    ($t:ty) => {
        impl Tr for $t {
            fn go(&self) -> u32 {
                match *self as u32 { 0 => 1, n if n > 3 => 2, _ => 3 }
            }
        }
    };
}
trait Tr { fn go(&self) -> u32; fn twice(&self) -> u32 { self.go() * 2 } }
imp!(u8); imp!(u16);
thread_local! { static T: std::cell::Cell<u32> = std::cell::Cell::new(one(3)); }
impl fmt::Display for E {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self { E::A(n) => write!(f, "é{n}é")?, E::B { x } if *x > 0 => write!(f, "{x:>4}")?, _ => {} }
        Ok(())
    }
}
async fn later(x: u32) -> u32 {
    let y = async { x + 1 }.await;
    if y > 2 { y } else { 0 }
}
fn r#match(s: &str) -> Option<u32> {
    let t = r#"
// not a comment"#; let Some(c) = s.chars().next() else { return None };
    let größe = "日本語"; let n = s.parse::<u32>().ok()?; 'o: loop { for i in 0..n { if i > 2 { break 'o; } } break; }
	if t.len() > 3 && größe.len() < 2 || c == 'é' { println!("ü {größe} {}", n); }
    Some(n)
}
#[inline(never)]
pub(crate)
unsafe extern "C" fn
odd<T: Into<u64>>(t: T)
    -> u64
where T: Copy
{ t.into() }
fn main() {
    let g = Größe::default(); let mut h = HashMap::new(); h.insert(g.clone(), 1);
    println!("{:?} {} {:?} {}", g, E::A(1), E::C == E::C, g < g);
    assert!(matches!(E::C, E::C | E::A(_)), "no {}", two(1));
    let v: Vec<_> = (0..5u8).map(|x| x.twice()).filter(|&x| { x > 1 }).collect();
    T.with(|t| t.get()); 3u16.go(); r#match("7"); unsafe { odd(1u8) };
    let mut f = Box::pin(later(v[0])); f.as_mut().poll(&mut Context::from_waker(Waker::noop()));
    debug_assert_eq!(v.len(), 5); vec![1; 3].iter().map(u32::clone).count();
}
