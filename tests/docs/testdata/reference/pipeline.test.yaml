tests:
  - name: counts the orders of a country
    steps:
      - send: {orders: {file: orders.jsonl, key: customer.id}}
        expect: {revenue: [{key: US, value: {orders: 1}}]}
