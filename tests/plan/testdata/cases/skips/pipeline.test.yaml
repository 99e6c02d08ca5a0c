tests:
  - name: a skip costs neither a sink beside the node nor the state above it
    steps:
      - send: {in: [{key: k, value: {}}, {key: k, value: {}}, {key: k, value: {}}]}
        expect:
          copies: [{value: {}}, {value: {}}, {value: {}}]
          odd: [{value: 1}, {value: 3}]

  - name: a skip costs only the record that the node failed on
    steps:
      - send: {in: [{key: k, value: {items: [1, x, 2, y, y, 3]}}]}
        expect: {doubled: [{value: 2}, {value: 4}, {value: 6}], odd: [{value: 1}]}

  - name: a dead letter leaves nothing behind, so that it can be sent again
    steps:
      - send: {in: [{key: k, value: {bad: true, items: [1, x]}}]}
        expect: {copies: [], odd: [], doubled: []}
        stores: {counts: {}}
        dead_letters: [{value: {bad: true, items: [1, x]}, error: bad}]
