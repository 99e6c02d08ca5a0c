// Package conformance holds one suite of tests that every SDK must pass. Each
// has a guest under testdata, which is built by its toolchain and driven through
// the host's side of the ABI. Go's and the scripts always run, and the others need the tag ci.
//
// A guest has all five roles. In each it refuses a config whose limits.max is
// negative or no integer, at that path.
//
// As a processor it needs the store "notes" and the global "rates". The config
// field "every" asks for a stream and then a wall schedule, and "idle" for
// watermark_idle, both in milliseconds. With "declare" it declares the manifest
// that TestManifest expects, and with "table" that of TestTableManifest.
// It answers a timer with {clock} and a
// punctuation with {schedule}. An answer has the key and timestamp of its cause,
// and no headers. It forwards a record that has no header "op", and otherwise:
//
//	describe         answers {parent, topic, partition, offset, stream_time, wall_time}
//	setup            answers {plugin, node, config}
//	copy             emits a copy 1 ms later, without "op" and with the header copied: yes
//	put, delete      write the record to notes
//	get, global_get  answer the key's value in notes or rates
//	fail             puts and forwards the record, then fails with its value as the message
//	panic            panics with the value as the message; in a script, this and a bug are exceptions
//	bug              trips one of its language's own checks
//	old              emits the row that a change replaces; else answers "new" for a change and "event" otherwise, in raw bytes
//	row              emits the record as the row that its value names, and then settles that row
//	resume           answers the position, or a tombstone at first, and asks to resume at the value
//
// For the other ops, the value is a document:
//
//	json             answers the document as JSON, in raw bytes
//	key              emits a tombstone with the document's text form as its key
//	rebuild          answers a copy that it has read and built item by item
//	pick             answers the number at items.1.price, as a float
//	fan_out          {count} answers 0, 1, and so on
//	route            {output, topic} forwards the record there
//	scan             {from, to, reverse} emits the entries of notes; global_scan those of rates
//	timer_set        {clock, due} sets a timer with the record's key; timer_cancel removes it
//	watermark        {time} advances the watermark, and answers it
//	schedule_cancel  {schedule}
//	log              {level, text}
//	measure          {counter, gauge} adds to the counter "seen" and sets the gauge "level"
//	schema           {id} answers that schema's text, in raw bytes
//
// As a deserializer it returns {topic, part, data}, null for "gone" and an error
// for "bad". As a serializer it returns the topic, a colon, and the bytes or the
// document as JSON, or an error for "bad". As a handler it logs the failure, and
// stops for the key "stop", dead-letters for "dead" and skips any other.
// As a migration it returns {store, key, old, from, to}, where old is the entry's
// document. It returns raw bytes as they are, null for the key "gone" and an
// error for the key "bad".
package conformance
