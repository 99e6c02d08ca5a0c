use std::collections::BTreeMap;

use super::host::Host;
use super::{Data, Emitted, Input};
use crate::abi::{self, Frame, Reply, Span};
use crate::driver::{Call, Driver};
use crate::host::Level;
use crate::{
    Builder, Clock, Decision, Deserializer, Error, Failure, Handler, Init, Migration, Processor,
    Result, Serializer,
};

/// A plugin under test, with its host.
pub struct Running<P> {
    plugin: P,
    task: Task,
    stores: Vec<String>,
}

/// The ABI's limit on timers that set themselves again.
const MAX_TIMER_REPEATS: u32 = 10_000;

#[derive(Default)]
struct Task {
    host: Host,
    driver: Driver,
    offset: i64,
    stream_time: Option<i64>,
    wall_time: i64,
    idle_for: i64,
    settled: Vec<(Vec<u8>, Vec<u8>)>,
    instalments: u64,
}

fn parts(input: &Input) -> [&[u8]; 5] {
    let key = input.key.as_deref().unwrap_or_default();
    let headers = input.headers.finish().encoded();
    [key, &input.value.bytes, headers, input.topic.as_bytes(), &input.detail]
}

impl Task {
    /// # Safety
    /// `free` must have room for the input's parts. It is moved past them.
    unsafe fn lay_out(&self, input: &Input, free: &mut *mut u8) -> abi::Record {
        let [key, value, headers, topic, detail] = parts(input).map(|part| unsafe {
            free.copy_from_nonoverlapping(part.as_ptr(), part.len());
            *free = free.add(part.len());
            Span { address: free.sub(part.len()), len: part.len() as isize }
        });
        abi::Record {
            key: if input.key.is_some() { key } else { Span::NULL },
            value,
            headers,
            timestamp: input.timestamp,
            kind: input.value.kind,
            event: input.event,
            origin: input.origin,
            partition: 0,
            offset: if input.event == abi::RECORD { self.offset } else { -1 },
            topic,
            stream_time: self.stream_time.unwrap_or(-1),
            detail,
        }
    }

    /// Hands over a frame, and returns each entry of the reply with its status.
    fn call(&mut self, inputs: &[Input], role: impl FnOnce(Call) -> &Reply) -> Vec<(u8, Emitted)> {
        let (header_size, record_size) = (size_of::<Frame>(), size_of::<abi::Sourced>());
        let old_rows = header_size + inputs.len() * record_size;
        let fixed = old_rows + inputs.len() * size_of::<abi::Record>();
        let rows = inputs.iter().chain(inputs.iter().filter_map(|input| input.old.as_deref()));
        let size: usize = rows.map(|row| parts(row).concat().len()).sum();
        let buffer = self.driver.buffer(fixed + size);
        // SAFETY: the buffer has room for all that is written, and is aligned for the frame.
        unsafe {
            let mut free = buffer.add(fixed);
            for (index, input) in inputs.iter().enumerate() {
                let mut record = self.lay_out(input, &mut free);
                record.offset += index as i64;
                let mut old = std::ptr::null_mut::<abi::Record>();
                if let Some(row) = &input.old {
                    old = buffer.add(old_rows).cast::<abi::Record>().add(index);
                    let (key, offset) = (record.key, record.offset);
                    old.write(abi::Record { key, offset, ..self.lay_out(row, &mut free) });
                }
                let (partition, offset) = input.source.unwrap_or((0, record.offset));
                let record = abi::Sourced { record, old, partition, offset };
                buffer.add(header_size).cast::<abi::Sourced>().add(index).write(record);
            }
            buffer.cast::<Frame>().write(Frame {
                header_size: header_size as u32,
                record_size: record_size as u32,
                count: inputs.len() as u32,
                records: buffer.add(header_size),
                cursor: 0,
                flags: if inputs.len() > 1 { abi::MAY_DEFER_WRITES } else { 0 },
                wall_time: self.wall_time,
            });
            let call = self.driver.call(buffer.cast());
            let reply = self.host.serve(|| role(call));
            let entries = std::slice::from_raw_parts(reply.entries, reply.count as usize);
            entries.iter().map(|entry| (entry.status, Emitted::copy(entry))).collect()
        }
    }

    fn results(
        &mut self,
        input: &Input,
        role: impl FnOnce(Call) -> &Reply,
    ) -> Result<Vec<Emitted>> {
        self.results_of_frame(std::slice::from_ref(input), role)
    }

    /// Hands over a frame. Error entries are an error, and undo the call.
    fn results_of_frame(
        &mut self,
        inputs: &[Input],
        role: impl FnOnce(Call) -> &Reply,
    ) -> Result<Vec<Emitted>> {
        let before = self.host.progress.clone();
        self.host.undo.clear();
        self.host.position = None;
        let entries = self.call(inputs, role);
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let errors =
            entries.iter().filter(|(status, _)| *status == abi::ERROR).map(|(_, entry)| {
                Error::at(text(entry.key.as_deref().unwrap_or_default()), text(&entry.value.bytes))
            });
        if let Some(error) = errors.reduce(Error::and) {
            self.host.roll_back(before);
            return Err(error);
        }
        let mut results = Vec::new();
        for (status, entry) in entries {
            if status == abi::SETTLED {
                self.settled.push((entry.key.unwrap_or_default(), entry.row));
            } else {
                results.push(entry);
            }
        }
        Ok(results)
    }

    fn now(&self, clock: Clock) -> Option<i64> {
        match clock {
            Clock::Stream => self.stream_time,
            Clock::Wall => Some(self.wall_time),
            Clock::Watermark => self.host.progress.watermark,
        }
    }

    fn take_due_timer(&mut self) -> Option<Input> {
        let first_due = |clock| {
            let first = self.host.timers.range((clock, i64::MIN, Vec::new())..).next()?;
            (first.0 == clock && Some(first.1) <= self.now(clock)).then(|| first.clone())
        };
        let timer = Clock::ALL.into_iter().find_map(first_due)?;
        self.host.timers.remove(&timer);
        Some(Input::event(abi::TIMER, timer.0 as u16, timer.1).key(timer.2))
    }

    fn take_due_tick(&mut self) -> Option<Input> {
        let readings = Clock::ALL.map(|clock| self.now(clock));
        self.host.progress.schedules.iter_mut().zip(0..).find_map(|(ticker, number)| {
            let now = readings[ticker.clock as usize]?;
            let due = ticker.due.as_mut().filter(|due| **due <= now)?;
            *due += ((now - *due) / ticker.interval + 1) * ticker.interval;
            Some(Input::event(abi::PUNCTUATION, number, now))
        })
    }
}

impl<P> Running<P> {
    pub(super) fn start(
        host: Host,
        stores: Vec<String>,
        init: &Input,
        new: fn(&Init) -> Result<P>,
    ) -> Result<Self> {
        let mut task = Task { host: Host { starting: true, ..host }, ..Task::default() };
        let mut plugin = None;
        task.results(init, |call| call.init(|init| new(init).map(|new| plugin = Some(new))))?;
        task.host.starting = false;
        Ok(Self { plugin: plugin.expect("it started without an error"), task, stores })
    }

    /// The contents of a store, to inspect or to change.
    #[track_caller]
    pub fn store(&mut self, name: &str) -> &mut BTreeMap<Vec<u8>, Data> {
        let index = self.stores.iter().position(|store| store == name);
        &mut self.task.host.stores[index.expect("the setup names this store")]
    }

    /// The manifest that it has declared, as the ABI's document. Null if there is none.
    pub fn manifest(&self) -> &Data {
        &self.task.host.manifest
    }

    /// The clock, due time and key of each timer that is set.
    pub fn timers(&self) -> Vec<(Clock, i64, Vec<u8>)> {
        self.task.host.timers.iter().cloned().collect()
    }

    /// The key and row of each call of [`Output::settle`](crate::Output::settle).
    pub fn settled(&self) -> &[(Vec<u8>, Vec<u8>)] {
        &self.task.settled
    }

    /// How often a record has been handed over again, after [`Output::resume_at`](crate::Output::resume_at).
    pub fn instalments(&self) -> u64 {
        self.task.instalments
    }

    /// The value of a counter.
    pub fn counter(&self, name: &str) -> u64 {
        self.task.host.progress.counters.get(name).copied().unwrap_or(0)
    }

    /// The value of a gauge, if it has been set.
    pub fn gauge(&self, name: &str) -> Option<f64> {
        self.task.host.progress.gauges.get(name).copied()
    }

    /// All that has been logged.
    pub fn logs(&self) -> &[(Level, String)] {
        &self.task.host.logs
    }
}

impl<P: Processor> Running<P> {
    /// Processes a record, then the timers and punctuations that it makes due.
    pub fn send(&mut self, input: Input) -> Result<Vec<Emitted>> {
        let before = self.task.stream_time;
        self.task.stream_time = before.max(Some(input.timestamp));
        let emitted = self.process(&input);
        if emitted.is_err() {
            self.task.stream_time = before;
        }
        self.task.offset += 1;
        self.task.idle_for = 0;
        self.fire(emitted?)
    }

    /// Processes records in one call, in which writes [may wait](crate::Output::may_defer_writes),
    /// and then what they make due. An error undoes them all. None may ask for instalments.
    pub fn send_frame(&mut self, inputs: &[Input]) -> Result<Vec<Emitted>> {
        let before = self.task.stream_time;
        self.task.stream_time = before.max(inputs.iter().map(|input| input.timestamp).max());
        let emitted = self.task.results_of_frame(inputs, |call| call.processor(&mut self.plugin));
        if emitted.is_err() {
            self.task.stream_time = before;
        }
        self.task.offset += inputs.len() as i64;
        self.task.idle_for = 0;
        self.fire(emitted?)
    }

    /// Takes over the stores, timers and clocks of an earlier plugin, as after an edit or a swap.
    #[must_use]
    pub fn with_state_of<Q>(mut self, mut earlier: Running<Q>) -> Self {
        for (name, entries) in self.stores.iter().zip(&mut self.task.host.stores) {
            if earlier.stores.contains(name) {
                *entries = std::mem::take(earlier.store(name));
            }
        }
        let Task { host, offset, stream_time, wall_time, .. } = earlier.task;
        self.task.host.timers = host.timers;
        self.task.host.progress.watermark = host.progress.watermark;
        self.task = Task { offset, stream_time, wall_time, ..self.task };
        self
    }

    /// Moves the wall clock, which starts at 0, and fires what is due.
    pub fn advance_wall_clock(&mut self, milliseconds: i64) -> Result<Vec<Emitted>> {
        self.task.wall_time += milliseconds;
        self.fire(Vec::new())
    }

    /// The same, for a task with no input and no lag: when that lasts as long as the plugin gave to
    /// [`Init::watermark_idle`], the watermark rises to its last timer.
    pub fn stay_idle(&mut self, milliseconds: i64) -> Result<Vec<Emitted>> {
        self.task.idle_for += milliseconds;
        let host = &mut self.task.host;
        if let Some((Clock::Watermark, due, _)) = host.timers.last()
            && host.idle.is_some_and(|idle| idle <= self.task.idle_for)
        {
            host.progress.watermark = host.progress.watermark.max(Some(*due));
        }
        self.advance_wall_clock(milliseconds)
    }

    fn process(&mut self, input: &Input) -> Result<Vec<Emitted>> {
        let mut emitted = self.task.results(input, |call| call.processor(&mut self.plugin))?;
        while let Some(detail) = self.task.host.position.take() {
            let again = Input { detail, ..input.clone() };
            emitted.extend(self.task.results(&again, |call| call.processor(&mut self.plugin))?);
            self.task.instalments += 1;
        }
        Ok(emitted)
    }

    fn fire(&mut self, mut emitted: Vec<Emitted>) -> Result<Vec<Emitted>> {
        let (mut last, mut repeats) = (None, 0);
        while let Some(event) = self.task.take_due_timer().or_else(|| self.task.take_due_tick()) {
            emitted.extend(self.process(&event)?);
            let again = last.is_some_and(|last: Input| {
                last.key == event.key && last.timestamp >= event.timestamp
            });
            (last, repeats) = (Some(event), if again { repeats + 1 } else { 0 });
            assert!(repeats < MAX_TIMER_REPEATS, "a timer keeps setting itself for no later time");
        }
        Ok(emitted)
    }
}

impl<P: Deserializer> Running<P> {
    /// Deserializes the record's value, which should be [`Input::bytes`].
    pub fn deserialize(&mut self, input: Input) -> Result<Data> {
        Ok(self.task.results(&input, |call| call.deserializer(&mut self.plugin))?.remove(0).value)
    }
}

impl<P: Serializer> Running<P> {
    /// Serializes the record's value. To serialize a key, pass its text form as [`Input::bytes`].
    pub fn serialize(&mut self, input: Input) -> Result<Option<Vec<u8>>> {
        let data =
            self.task.results(&input, |call| call.serializer(&mut self.plugin))?.remove(0).value;
        Ok((data.kind != abi::NULL).then_some(data.bytes))
    }
}

impl<P: Migration> Running<P> {
    /// Returns the new value of an entry that is at `version`. Null means that it is deleted.
    pub fn migrate(
        &mut self,
        key: impl AsRef<[u8]>,
        value: impl Into<Data>,
        version: i64,
    ) -> Result<Data> {
        self.task.offset = version;
        let input = Input::new(value).key(key).topic("");
        Ok(self.task.results(&input, |call| call.migration(&mut self.plugin))?.remove(0).value)
    }
}

impl<P: Handler> Running<P> {
    /// Asks for a decision about a failed record.
    pub fn handle(&mut self, input: Input, failure: Failure) -> Decision {
        let mut detail = Builder::new();
        detail.map(5).text("stage").text(failure.stage).text("kind").text(failure.kind);
        detail.text("message").text(failure.message);
        detail.text("node").text(failure.node).text("plugin").text(failure.plugin);
        let input = Input { detail: detail.bytes, ..input };
        let (status, _) = self.task.call(&[input], |call| call.handler(&mut self.plugin))[0];
        [Decision::Stop, Decision::Skip, Decision::DeadLetter][usize::from(status - 1)]
    }
}
