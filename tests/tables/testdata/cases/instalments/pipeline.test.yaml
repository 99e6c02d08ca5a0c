tests:
  - name: results come in the order that one call would give
    steps:
      - send: {lists: [{key: k, value: [3, 2], timestamp: 7, headers: {h: kept}}, {key: next, value: [1]}]}
        expect:
          nested:
            - {value: 1}
            - {value: 1}
            - {value: 2}
            - {value: 1}
            - {value: 2}
            - {value: 3}
            - {value: 1}
            - {value: 1}
            - {key: k, value: 2, timestamp: 7, headers: {h: kept}}
            - {key: next, value: 1}

  - name: a result that fails below costs no other
    steps:
      - send: {numbers: [{key: k, value: 3}]}
        expect: {counted: [{value: 1}, {value: 2}, {value: 3}], picked: [{value: 1}, {value: 3}]}
        dead_letters: [{key: k, error: no twos}]

  - name: each instalment has its record's position in the input
    steps:
      - send: {numbers: [{key: k, value: 1}, {key: k, value: 3}]}
        expect: {listed: [{}, {}, {}, {value: {all: [1, 1, 2, 3]}}]}
        dead_letters: [{error: no twos}]

  - name: the rest of a record's results are not skipped
    steps:
      - send: {numbers: [{key: k, value: 13}]}
        dead_letters: [{error: no twos}]
        fails: no handler may pass over the rest
