tests:
  - name: a delete counts from its Kafka timestamp
    steps:
      - send:
          prices: [{key: x, value: {at: 100, price: 1}}, {key: x, value: null, timestamp: 300}]
          orders: [{key: x, value: {at: 299}}, {key: x, value: {at: 300}}]
        expect: {out: [{value: [299, 1]}, {value: [300, null]}]}

  - name: one that is stamped with the present hides no row that follows it
    steps:
      - send:
          prices: [{key: x, value: {at: 100, price: 1}}, {key: x, value: null}, {key: x, value: {at: 300, price: 2}}]
          orders: [{key: x, value: {at: 100}}, {key: x, value: {at: 300}}]
        expect: {out: [{value: [100, 1]}, {value: [300, 2]}]}
