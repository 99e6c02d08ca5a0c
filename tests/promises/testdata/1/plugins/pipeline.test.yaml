# Calls every import of the ABI.
x-first-tick: &first-tick {key: null, value: {schedule: 0}}

tests:
  - name: records and documents
    start: 1000
    steps:
      - send:
          in:
            - {key: a, value: {n: 1}, headers: {h: [x, y]}}
            - {key: b, value: null, headers: {op: copy, h: x}}
            - {key: c, value: 0, headers: {op: describe}}
            - {key: d, value: 0, headers: {op: setup}}
            - {key: e, value: {list: [true, null, é, -7, 0.5], big: 5000000000}, headers: {op: rebuild}}
            - {key: f, value: {items: [0, {price: 2.5}]}, headers: {op: pick}}
            - {key: g, value: {count: 2}, headers: {op: fan_out}}
            - {key: h, value: {b: 1, a: x}, headers: {op: key}}
            - {key: i, value: {a: [1]}, headers: {op: json}}
        expect:
          out:
            - {key: a, value: {n: 1}, timestamp: 1000, headers: {h: [x, y]}}
            - *first-tick
            - {key: b, value: null, timestamp: 1001, headers: {h: x, copied: "yes"}}
            - {key: c, value: {parent: in, topic: in, partition: 0, offset: 2, stream_time: 1000, wall_time: 1000}}
            - {key: d, value: {plugin: guest, node: check, config: {every: 3600000, idle: 7200000}}}
            - {key: e, value: {list: [true, null, é, -7, 0.5], big: 5000000000}}
            - {key: f, value: 2.5}
            - {key: g, value: 0}
            - {key: g, value: 1}
            - {key: '{"a":"x","b":1}', value: null}
            - {key: i, raw: '{"a":[1]}'}

  - name: stores, globals and formats
    steps:
      - send:
          rates: [{key: eur, raw: "1.1"}, {key: usd, raw: "1"}, {key: usd, raw: gone}]
          in:
            - {key: a, value: 1, headers: {op: put}}
            - {key: b, value: 2, headers: {op: put}}
            - {key: c, value: 3, headers: {op: put}}
            - {key: b, value: 0, headers: {op: delete}}
        expect: {out: [*first-tick]}
        stores: {notes: {a: 1, c: 3}}
      - restart: true
        send:
          in:
            - {key: a, value: 0, headers: {op: get}}
            - {key: x, value: {from: a, to: z, reverse: true}, headers: {op: scan}}
            - {key: usd, value: 0, headers: {op: global_get}}
            - {key: x, value: {from: "", reverse: false}, headers: {op: global_scan}}
            - {key: x, value: {output: lines, topic: lines.a}, headers: {op: route}}
        expect:
          out:
            - {key: a, value: 1}
            - {key: c, value: 3}
            - {key: a, value: 1}
            - {key: usd, value: null}
            - {key: eur, raw: '{"topic":"rates","part":"value","data":"MS4x"}'}
          lines.a: [{key: x, raw: 'lines.a:{"output":"lines","topic":"lines.a"}'}]

  - name: timers and schedules
    start: 1000
    steps:
      - send:
          in:
            - {key: stream, value: {clock: 0, due: 2000}, headers: {op: timer_set}}
            - {key: wall, value: {clock: 1, due: 3000}, headers: {op: timer_set}}
            - {key: watermark, value: {clock: 2, due: 5}, headers: {op: timer_set}}
            - {key: idle, value: {clock: 2, due: 50}, headers: {op: timer_set}}
            - {key: cancelled, value: {clock: 0, due: 1500}, headers: {op: timer_set}}
            - {key: cancelled, value: {clock: 0, due: 1500}, headers: {op: timer_cancel}}
            - {key: x, value: {time: 7}, headers: {op: watermark}}
            - {key: x, value: later, timestamp: 2000}
        expect:
          out:
            - *first-tick
            - {key: x, value: 7}
            - {key: watermark, value: {clock: 2}, timestamp: 5}
            - {key: x, value: later}
            - {key: stream, value: {clock: 0}, timestamp: 2000}
      - advance: 1h
        expect: {out: [{key: wall, value: {clock: 1}}, {value: {schedule: 1}}]}
      - send: {in: [{key: x, value: {schedule: 1}, timestamp: 2000, headers: {op: schedule_cancel}}]}
      - advance: 3h
        expect: {out: [{key: idle, value: {clock: 2}}]}

  - name: services and failures
    steps:
      - send:
          in:
            - {key: dead, value: {level: 1, text: hello}, headers: {op: log}}
            - {key: dead, value: {counter: 2, gauge: 1.5}, headers: {op: measure}}
            - {key: dead, value: {id: 7}, headers: {op: schema}}
          bytes:
            - {key: skipped, raw: undone, headers: {op: fail}}
            - {key: dead, raw: on purpose, headers: {op: panic}}
        expect: {out: [*first-tick]}
        stores: {notes: {}}
        dead_letters: [{value: {id: 7}, error: registry}, {raw: on purpose, error: on purpose}]
      - send: {bytes: [{key: stop, raw: the end, headers: {op: fail}}]}
        fails: the end
