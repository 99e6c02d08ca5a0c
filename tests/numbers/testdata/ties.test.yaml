pipeline: ties.yaml

x-changes: &changes
  - {key: a, value: {group: g, status: paid}}
  - {key: a, value: {group: g, status: cancelled}}

tests:
  - name: equal times go by the order of their partition
    steps:
      - send: {orders: *changes}
        expect: {status: [{value: {last: paid}}, {value: {last: cancelled}}]}

  - name: also behind a repartition, and through a restart and a merge of sessions
    steps:
      - send:
          visits:
            - {partition: 2, timestamp: 1000, value: {user: u, page: a}}
            - {partition: 1, timestamp: 1000, value: {user: u, page: c}}
            - {partition: 2, timestamp: 20000, value: {user: u, page: z}}
      - restart: true
        send:
          visits:
            - {partition: 1, timestamp: 1000, value: {user: u, page: b}}
            - {partition: 2, timestamp: 20000, value: {user: u, page: x}}
            - {partition: 0, timestamp: 10500, value: {user: u, page: m}}
            - {partition: 0, timestamp: 900000, value: {user: u, page: later}}
        expect: {sessions: [{value: {pages: [c, b, a, m, z, x], window_start: 1000, window_end: 20000}}]}

  - name: the results of a join go by value, since either record may have come last
    steps:
      - send: {right: [{key: a, value: {}}], left: *changes}
        expect: {of-pairs: [{value: {last: paid}}, {value: {last: paid}}]}

  - name: rows go by value, and are taken back
    steps:
      - send:
          rows:
            - {key: a, value: {group: g, status: paid}}
            - {key: b, value: {group: g, status: cancelled}}
        expect: {of-rows: [{value: {last: paid}}]}
      - send: {rows: [{key: a, value: null}]}
        expect: {of-rows: [{value: {last: cancelled}}]}

  - name: the records of a topic that the pipeline writes go by value
    steps:
      - send: {outside: *changes}
        expect: {of-own: [{value: {last: paid}}, {value: {last: paid}}]}
