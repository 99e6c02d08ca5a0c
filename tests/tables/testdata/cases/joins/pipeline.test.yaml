x-start: &start
  send:
    customers: [{key: '{"id":1}', value: {active: true, name: Ann}}, {key: '{"id":2}', value: {active: true, name: Bob}}]
    orders: [{key: a, value: {customer: 1}}]
  expect:
    named: [{key: a, value: {left: {customer: 1}, right: Ann}}]
    paid: [{key: a, value: {left: Ann, right: null}}]

tests:
  - name: joins chain, and follow a change on any side
    steps:
      - *start
      - send: {payments: [{key: a, value: 5}]}
        expect: {paid: [{key: a, value: {left: Ann, right: 5}}]}
      - restart: true
        send: {customers: [{key: '{"id":1}', value: {active: true, name: Anna}}]}
        expect: {paid: [{key: a, value: {left: Anna, right: 5}}]}
      - send: {orders: [{key: a, value: null}]}
        expect: {paid: [{key: a, value: {left: null, right: 5}}]}
      - send: {payments: [{key: a, value: null}]}
        expect: {paid: [{key: a, value: null}]}
        stores: {named: {}, paid: {}}

  - name: a new foreign key gives one result, and the old partner no more
    steps:
      - *start
      - send:
          orders: [{key: a, value: {customer: 2}}]
          customers: [{key: '{"id":1}', value: null}]
        expect: {named: [{key: a, value: {left: {customer: 2}, right: Bob}}]}

  - name: a row with no partner leaves an inner join
    steps:
      - *start
      - send: {customers: [{key: '{"id":1}', value: {active: false}}]}
        expect: {named: [{key: a, value: null}]}
      - send: {orders: [{key: a, value: {customer: 2}}, {key: a, value: {}}, {key: a, value: {customer: 3}}]}
        expect: {named: [{key: a, value: {left: {customer: 2}, right: Bob}}, {key: a, value: null}]}

  - name: a change that alters no result emits nothing
    steps:
      - *start
      - send:
          customers: [{key: '{"id":1}', value: {active: true, name: Ann, age: 30}}]
          orders: [{key: a, value: {customer: 1}}]
        expect: {named: [], paid: []}
