tests:
  - name: an update within a key is one change, and a move is two
    steps:
      - send: {orders: [{key: a, value: [{item: x, n: 1}]}, {key: b, value: [{item: x, n: 1}]}]}
        expect: {per-item: [{key: x, value: [null, 1]}, {key: x, value: [null, 1]}]}
      - restart: true
        send: {orders: [{key: a, value: [{item: x, n: 2}]}, {key: a, value: [{item: x, n: 2}]}]}
        expect: {per-item: [{key: x, value: [1, 2]}]}
      - send: {orders: [{key: a, value: [{item: y, n: 3}]}]}
        expect: {per-item: [{key: x, value: [2, null]}, {key: y, value: [null, 3]}]}
      - send: {orders: [{key: b, value: null}, {key: b, value: null}]}
        expect: {per-item: [{key: x, value: [1, null]}]}

  - name: each of a row's several results is taken back
    steps:
      - send: {orders: [{key: a, value: [{item: x, n: 1}, {item: x, n: 1}, {item: x, n: 3}]}]}
        expect: {per-item: [{value: [null, 1]}, {value: [null, 1]}, {value: [null, 3]}]}
      - send: {orders: [{key: a, value: [{item: x, n: 5}]}, {key: a, value: []}]}
        expect: {per-item: [{value: [1, null]}, {value: [3, null]}, {value: [1, 5]}, {value: [5, null]}]}

  - name: what is taken back is what the look-up found then
    steps:
      - send:
          prices: [{key: x, value: 10, timestamp: 1}, {key: y, value: 30, timestamp: 1}]
          sales: [{key: a, value: {item: x}, timestamp: 2}]
        expect: {per-sale: [{value: [null, 10]}]}
      - send:
          prices: [{key: x, value: 20, timestamp: 3}]
          sales: [{key: a, value: {item: x, again: true}, timestamp: 4}]
        expect: {per-sale: [{value: [10, 20]}]}
      - restart: true
        send:
          prices: [{key: x, value: null, timestamp: 5}]
          sales: [{key: a, value: null, timestamp: 6}]
        expect: {per-sale: [{value: [20, null]}]}

  - name: named rows of one key are told apart, and a settled one is forgotten and stays
    steps:
      - send:
          slots:
            - {key: k, value: 1, headers: {row: nine}}
            - {key: k, value: 2, headers: {row: ten}}
            - {key: k, value: 3, headers: {row: nine}}
            - {key: k, value: null, headers: {row: nine}}
        expect: {per-slot: [{value: [null, 1]}, {value: [null, 2]}, {value: [1, 3]}]}
      - send: {slots: [{key: k, value: 4, headers: {row: nine}}, {key: k, value: 5, headers: {row: ten}}]}
        expect: {per-slot: [{value: [null, 4]}, {value: [2, 5]}]}
