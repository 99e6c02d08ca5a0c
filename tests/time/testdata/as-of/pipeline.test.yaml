tests:
  - name: a look-up finds the value as of its time, also after a restart
    steps:
      - send: {prices: [{key: p, value: {item: x, at: 100, price: 1}}, {key: p, value: {item: x, at: 200, price: 2}}]}
      - restart: true
        send:
          orders:
            - {key: o, value: {item: x, at: 99}}
            - {key: o, value: {item: x, at: 100}}
            - {key: o, value: {item: x, at: 200}}
            - {key: o, value: {item: x, at: 199}}
        expect: {out: [{value: [99, null]}, {value: [100, 1]}, {value: [200, 2]}, {value: [199, 1]}]}

  - name: one that is older than the history is late, also once the history is swept
    steps:
      - send:
          prices: [{key: p, value: {item: x, at: 100, price: 1}}, {key: p, value: {item: x, at: 200, price: 2}}]
          orders: [{key: o, value: {item: x, at: 5000}}, {key: o, value: {item: x, at: 150}}]
        expect: {out: [{value: [5000, 2]}]}
        dead_letters: [{error: it is late}]
      - advance: 2m
      - advance: 2m
        send: {orders: [{key: o, value: {item: x, at: 150}}, {key: o, value: {item: x, at: 300}}]}
        expect: {out: [{value: [300, 2]}]}
        dead_letters: [{error: it is late}]
