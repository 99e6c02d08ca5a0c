use wasmstreams::{Record, Result};

use crate::syntax::Expression;

/// `count`, of records or of values that are not null.
pub struct Count {
    argument: Option<Expression>,
    input: i64,
    pub total: i64,
}

impl Count {
    pub fn new(argument: Option<Expression>) -> Self {
        Self { argument, input: 0, total: 0 }
    }

    #[inline]
    pub fn measure(&mut self, record: Option<Record>) -> Result<()> {
        self.input = match (record, &mut self.argument) {
            (Some(record), Some(argument)) => i64::from(!argument.value(record)?.is_null()),
            (record, _) => i64::from(record.is_some()),
        };
        Ok(())
    }

    #[inline]
    pub fn has_input(&self) -> bool {
        self.input != 0
    }

    #[inline]
    pub fn add_input(&mut self) {
        self.total += self.input;
    }

    pub fn remove_input(&mut self) {
        self.total -= self.input;
    }
}
