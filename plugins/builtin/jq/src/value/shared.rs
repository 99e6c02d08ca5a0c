//! Reference counting that recycles its memory, so that a program soon stops allocating.

use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::rc::Rc;

/// These two bound the memory that a pool keeps.
const MAX_SPARES: usize = 256;
const MAX_SPARE_BYTES: usize = 4096;

#[derive(Clone, Copy)]
pub enum Pool {
    Texts,
    Arrays,
    Objects,
    Frames,
}

thread_local! {
    static SPARES: RefCell<[Vec<*const ()>; 4]> = const { RefCell::new([const { Vec::new() }; 4]) };
}

/// What a [`Shared`] can hold.
///
/// # Safety
/// No two types may name the same pool, unless they differ only in lifetimes. After `empty`, a
/// value must borrow nothing.
pub unsafe trait Recycled: Clone + Default {
    const POOL: Pool;

    /// Drops the contents, and returns how many bytes of room are left behind.
    fn empty(&mut self) -> usize;
}

/// Like `Rc`, but the last owner leaves the memory for the next [`Shared::new`].
#[derive(Clone)]
pub struct Shared<T: Recycled>(ManuallyDrop<Rc<T>>);

impl<T: Recycled> Shared<T> {
    /// An empty one.
    #[inline]
    pub fn new() -> Self {
        Self(ManuallyDrop::new(
            match SPARES.with_borrow_mut(|pools| pools[T::POOL as usize].pop()) {
                // SAFETY: it came from `Rc::into_raw` of this type, and borrows nothing.
                Some(spare) => unsafe { Rc::from_raw(spare.cast()) },
                None => Rc::default(),
            },
        ))
    }

    /// The contents to change. They are copied first if they have another owner.
    #[inline]
    pub fn edit(&mut self) -> &mut T {
        if !self.is_unique() {
            self.unshare();
        }
        Rc::get_mut(&mut self.0).expect("it has one owner")
    }

    #[inline(never)]
    fn unshare(&mut self) {
        let mut copy = Self::new();
        copy.edit().clone_from(self);
        *self = copy;
    }

    #[inline]
    pub fn is_unique(&self) -> bool {
        Rc::strong_count(&self.0) == 1
    }

    pub fn is(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

impl<T: Recycled> Deref for Shared<T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Recycled> Drop for Shared<T> {
    #[inline(never)]
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let mut contents = unsafe { ManuallyDrop::take(&mut self.0) };
        if Rc::get_mut(&mut contents).is_some_and(|last| last.empty() <= MAX_SPARE_BYTES) {
            SPARES.with_borrow_mut(|pools| {
                let pool = &mut pools[T::POOL as usize];
                if pool.len() < MAX_SPARES {
                    pool.push(Rc::into_raw(contents).cast());
                }
            });
        }
    }
}

// SAFETY: only strings name this pool.
unsafe impl Recycled for String {
    const POOL: Pool = Pool::Texts;

    fn empty(&mut self) -> usize {
        self.clear();
        self.capacity()
    }
}
