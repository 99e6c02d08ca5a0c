tests:
  - name: the next best moves up, and an emptied group is deleted
    steps:
      - send:
          players:
            - {key: a, value: {team: red, score: 3}}
            - {key: b, value: {team: red, score: 2}}
            - {key: c, value: {team: red, score: 2, n: 1}}
        expect:
          teams: [{key: red, value: {best: 3, kinds: 1}}, {key: red, value: {best: 3, kinds: 2}}]
          leaders: []
      - restart: true
        advance: 1s
        expect:
          leaders: [{key: red, value: [{team: red, score: 3}, {team: red, score: 2}]}]
      - send:
          players: [{key: a, value: {team: red, score: 1}}]
        expect:
          teams: [{key: red, value: {best: 2, kinds: 2}}]
      - advance: 1s
        expect:
          leaders: [{key: red, value: [{team: red, score: 2}, {team: red, score: 2, n: 1}]}]
      - send:
          players: [{key: b, value: null}, {key: c, value: null}, {key: a, value: null}]
        expect:
          teams: [{key: red, value: {best: 1, kinds: 1}}, {key: red, value: null}]
      - advance: 1s
        expect:
          leaders: [{key: red, value: null}]
        stores: {teams: {}, leaders: {}}

  - name: an aggregate of windows counts each once, also after it has closed
    start: 1970-01-01T01:00:00Z
    steps:
      - send:
          clicks:
            - {key: u, value: {}, timestamp: 0}
            - {key: u, value: {}, timestamp: 50000}
            - {key: u, value: {}, timestamp: 25000}
            - {key: u, value: {}, timestamp: 900000}
        expect:
          hours:
            - {key: '{"key":"u","window_end":3600000,"window_start":0}', value: {n: 1, minutes: 1, window_start: 0, window_end: 3600000}}
            - {value: {n: 2, minutes: 1, window_start: 0, window_end: 3600000}}
            - {value: {n: 3, minutes: 1, window_start: 0, window_end: 3600000}}
            - {value: {n: 4, minutes: 2, window_start: 0, window_end: 3600000}}
      - advance: 1s
        expect:
          visitors: [{key: u, value: {visits: 2, longest: 3}}]
