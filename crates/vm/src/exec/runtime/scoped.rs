//! Dropping roots before a native returns.

use crate::base::Result;
use crate::exec::Vm;
impl Vm {
    /// Runs `work`, then drops the roots that it made. The result is `Send`, so it is no value; and `work` must leave
    /// values nowhere but in objects that are rooted outside.
    #[inline]
    pub fn scoped<T: Send>(&mut self, work: impl FnOnce(&mut Vm) -> Result<T>) -> Result<T> {
        let mark = self.root_mark();
        let result = work(self)?;
        self.drop_roots(mark, &[]);
        Ok(result)
    }
}
