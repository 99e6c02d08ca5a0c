//! Runs a role over a frame. Public only for [`export!`](crate::export).

use crate::abi::{self, Span};
pub use crate::abi::{Frame, Reply};
use crate::{
    Builder, Clock, Deserializer, Error, Failure, Handler, Init, Message, Migration, OldEntry,
    Output, Processor, Punctuation, Record, Result, Schedule, Serializer, Timer, Value,
};

/// The buffers that an instance keeps from call to call.
pub struct Driver {
    buffer: Vec<u64>,
    out: Output,
    doc: Builder,
    bytes: Vec<u8>,
}

/// A frame that the host has written into the driver's buffer.
pub struct Call<'a> {
    driver: &'a mut Driver,
    frame: *mut Frame,
}

impl Driver {
    pub const fn new() -> Self {
        Self { buffer: Vec::new(), out: Output::new(), doc: Builder::new(), bytes: Vec::new() }
    }

    pub fn buffer(&mut self, size: usize) -> *mut u8 {
        // Freed first, so that the allocator can use the space again.
        self.buffer = Vec::new();
        self.buffer.reserve_exact(size.div_ceil(8));
        self.buffer.as_mut_ptr().cast()
    }

    /// # Safety
    /// `frame` must point to a well-formed frame, which lasts until the reply has been read.
    pub unsafe fn call(&mut self, frame: *mut Frame) -> Call<'_> {
        let len = (self.buffer.capacity() * 8) as isize;
        self.out.begin(Span { address: self.buffer.as_ptr().cast(), len });
        Call { driver: self, frame }
    }
}

impl Default for Driver {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a> Call<'a> {
    /// Visits the records in order, until `visit` returns false.
    #[inline(always)]
    fn each(self, mut visit: impl FnMut(Record, &mut Driver) -> bool) -> &'a Reply {
        // SAFETY: `Driver::call` was promised a well-formed frame.
        let Frame { record_size, count, records, wall_time, .. } = unsafe { self.frame.read() };
        let has_old = record_size as usize >= size_of::<abi::Change>();
        let has_source = record_size as usize >= size_of::<abi::Sourced>();
        for index in 0..count {
            // SAFETY: as above. The write is volatile because the host reads the cursor after a trap.
            let (raw, old, sourced) = unsafe {
                (&raw mut (*self.frame).cursor).write_volatile(index);
                let at = records.add(index as usize * record_size as usize);
                let old = if has_old { (*at.cast::<abi::Change>()).old.as_ref() } else { None };
                (&*at.cast(), old, if has_source { Some(&*at.cast()) } else { None })
            };
            self.driver.out.answer(index);
            if !visit(Record { raw, old, sourced, wall_time }, self.driver) {
                break;
            }
        }
        self.driver.out.finish()
    }

    pub fn init(self, mut start: impl FnMut(&Init) -> Result<()>) -> &'a Reply {
        self.each(|record, driver| {
            let started = record.value().doc().and_then(Init::read).and_then(|init| start(&init));
            for (path, message) in started.err().iter().flat_map(Error::problems) {
                let entry = Message::new(Some(path.as_bytes()), message.as_bytes(), 0);
                driver.out.push(abi::ERROR, entry);
            }
            true
        })
    }

    pub fn processor(self, plugin: &mut impl Processor) -> &'a Reply {
        // SAFETY: `Driver::call` was promised a well-formed frame.
        let Frame { count: mut remaining, flags, .. } = unsafe { self.frame.read() };
        self.driver.out.may_defer_writes = flags & abi::MAY_DEFER_WRITES != 0;
        self.each(|record, Driver { out, .. }| {
            let mut done = match record.raw.event {
                abi::RECORD => plugin.process(record, out),
                abi::TIMER => timer(record).map_or(Ok(()), |timer| plugin.on_timer(timer, out)),
                abi::PUNCTUATION => plugin.on_punctuation(punctuation(record), out),
                _ => Ok(()),
            };
            remaining -= 1;
            if done.is_ok() && (remaining == 0 || out.resumes) {
                done = plugin.end_frame(out);
            }
            done.map_err(|error| fail(out, error)).is_ok() && !out.resumes
        })
    }

    pub fn deserializer(self, plugin: &mut impl Deserializer) -> &'a Reply {
        self.each(|record, Driver { out, doc, .. }| {
            match plugin.deserialize(record.value().parts().1, record, doc.clear()) {
                Ok(value) => out.emit(Message::new(None, value, 0)),
                Err(error) => fail(out, error),
            }
            true
        })
    }

    pub fn serializer(self, plugin: &mut impl Serializer) -> &'a Reply {
        self.each(|record, Driver { out, bytes, .. }| {
            bytes.clear();
            match plugin.serialize(record.value(), record, bytes) {
                Ok(data) => out.emit(Message::new(None, data.map_or(Value::Null, Value::Bytes), 0)),
                Err(error) => fail(out, error),
            }
            true
        })
    }

    pub fn migration(self, plugin: &mut impl Migration) -> &'a Reply {
        self.each(|record, Driver { out, doc, .. }| {
            let key = record.key().unwrap_or_default();
            let entry = OldEntry { key, value: record.value(), version: record.offset() };
            match plugin.migrate(entry, doc.clear()) {
                Ok(value) => out.emit(Message::new(None, value, 0)),
                Err(error) => fail(out, error),
            }
            true
        })
    }

    pub fn handler(self, plugin: &mut impl Handler) -> &'a Reply {
        self.each(|record, driver| {
            let field = |name| record.detail().text_field(name);
            let failure = Failure {
                stage: field("stage"),
                kind: field("kind"),
                message: field("message"),
                node: field("node"),
                plugin: field("plugin"),
            };
            driver.out.push(plugin.handle(record, failure) as u8, Message::default());
            true
        })
    }
}

#[cold]
fn fail(out: &mut Output, error: Error) {
    out.retract();
    out.push(abi::ERROR, Message::new(None, error.to_string().as_bytes(), 0));
}

fn timer(record: Record) -> Option<Timer> {
    Some(Timer {
        clock: *Clock::ALL.get(record.parent())?,
        due: record.timestamp(),
        key: record.key().unwrap_or_default(),
        partition: record.partition(),
        stream_time: record.stream_time(),
        wall_time: record.wall_time(),
    })
}

fn punctuation(record: Record) -> Punctuation {
    Punctuation {
        schedule: Schedule(record.raw.origin.into()),
        time: record.timestamp(),
        partition: record.partition(),
        stream_time: record.stream_time(),
        wall_time: record.wall_time(),
    }
}

/// Makes a panic end the call with its message, where it would otherwise be a bare trap.
pub fn report_panics() {
    std::panic::set_hook(Box::new(|panic| crate::host::abort(&panic.to_string())));
}

/// Exports a module's roles: any of `processor`, `deserializer`, `serializer`, `handler` and
/// `migration`, each with the type that implements it. Use it once in a crate.
///
/// ```text
/// wasmstreams::export!(deserializer: Csv, serializer: Csv);
/// ```
#[macro_export]
macro_rules! export {
    (@name processor) => { "ws_process" };
    (@name deserializer) => { "ws_deserialize" };
    (@name serializer) => { "ws_serialize" };
    (@name handler) => { "ws_handle_error" };
    (@name migration) => { "ws_migrate" };
    (@new processor $plugin:ty) => { <$plugin as $crate::Processor>::new };
    (@new deserializer $plugin:ty) => { <$plugin as $crate::Deserializer>::new };
    (@new serializer $plugin:ty) => { <$plugin as $crate::Serializer>::new };
    (@new handler $plugin:ty) => { <$plugin as $crate::Handler>::new };
    (@new migration $plugin:ty) => { <$plugin as $crate::Migration>::new };
    ($($role:ident: $plugin:ty),+ $(,)?) => {
        // Compiled but not exported on other targets, where the plugin would count as dead code.
        #[allow(dead_code)]
        const _: () = {
            use $crate::driver::{Driver, Frame, Reply};

            struct WsInstance {
                driver: Driver,
                $($role: ::core::option::Option<$plugin>,)+
            }

            // An instance has one thread and the host never re-enters it, so borrows never overlap.
            static mut INSTANCE: WsInstance = WsInstance { driver: Driver::new(), $($role: None,)+ };

            unsafe fn instance() -> &'static mut WsInstance {
                let instance = &raw mut INSTANCE;
                unsafe { &mut *instance }
            }

            #[cfg_attr(target_arch = "wasm32", unsafe(no_mangle))]
            extern "C" fn wasmstreams_abi_v1() {}

            #[cfg_attr(target_arch = "wasm32", unsafe(no_mangle))]
            unsafe extern "C" fn ws_buffer(size: usize) -> *mut u8 {
                unsafe { instance() }.driver.buffer(size)
            }

            #[cfg_attr(target_arch = "wasm32", unsafe(no_mangle))]
            unsafe extern "C" fn ws_init(frame: *mut Frame) -> *const Reply {
                $crate::driver::report_panics();
                let instance = unsafe { instance() };
                unsafe { instance.driver.call(frame) }.init(|init| {
                    $(if init.role == stringify!($role) {
                        instance.$role = Some($crate::export!(@new $role $plugin)(init)?);
                        return Ok(());
                    })+
                    $crate::bail!("this plugin is no {}", init.role)
                })
            }

            $(
                #[cfg_attr(target_arch = "wasm32", unsafe(export_name = $crate::export!(@name $role)))]
                unsafe extern "C" fn $role(frame: *mut Frame) -> *const Reply {
                    let instance = unsafe { instance() };
                    let plugin = instance.$role.as_mut().expect("ws_init did not start this role");
                    unsafe { instance.driver.call(frame) }.$role(plugin)
                }
            )+
        };
    };
}
