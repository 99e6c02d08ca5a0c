//! The language of `fields`, such as `sum(qty * price) where status = 'paid'`.

mod condition;
mod expression;
mod fraction;
mod parser;
mod tokens;

pub use condition::Condition;
pub use expression::Expression;
pub use parser::Parser;
