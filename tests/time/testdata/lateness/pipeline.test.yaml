tests:
  - name: updates take a minute of disorder, and a later record is a dead letter
    steps:
      - send: {in: [{key: a, value: {at: 119999}}, {key: a, value: {at: 1}}, {key: a, value: {at: 120000}}, {key: a, raw: '{"at": 2}'}]}
        expect:
          updates:
            - value: {n: 1, window_start: 60000, window_end: 120000}
            - value: {n: 1, window_start: 0, window_end: 60000}
            - value: {n: 1, window_start: 120000, window_end: 180000}
        dead_letters: [{key: a, raw: '{"at": 2}', error: it is late}]

  - name: "late: drop writes no dead letter"
    steps:
      - send: {other: [{key: a, value: {at: 60000}}, {key: a, value: {at: 1}}]}
        expect: {finals: []}
        dead_letters: []

  - name: a record from the future closes no window, and one far ahead is refused
    start: 2199-01-01T00:00:00Z
    steps:
      - send:
          in:
            - {key: a, value: {at: "2199-01-01T00:30:00Z"}}
            - {key: a, value: {at: "2199-01-01T01:00:01Z"}}
            - {key: a, value: {at: "2198-12-31T23:00:00Z"}}
        expect: {updates: [{timestamp: "2199-01-01T00:30:00Z"}, {timestamp: "2198-12-31T23:00:00Z"}]}
        dead_letters: [{error: max_ahead}]

  - name: a tombstone's Kafka timestamp closes no window
    steps:
      - send: {other: [{key: a, value: {at: 1}}, {key: a, value: null}, {key: a, value: {at: 2}}, {key: a, value: {at: 60000}}]}
        expect: {finals: [{value: {n: 2, window_start: 0, window_end: 60000}}]}

  - name: idle waits for the end of a window
    start: 60000
    steps:
      - send: {other: [{key: a, value: {at: 60000}}]}
      - advance: 59s
        expect: {finals: []}
      - advance: 1s
        expect: {finals: [{value: {n: 1, window_start: 60000, window_end: 120000}}]}
