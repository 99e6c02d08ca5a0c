# Runs with no broker: wasmstreams test pipeline.test.yaml
tests:
  - name: adds up the orders of each country
    steps:
      - send:
          customers:
            - {key: c-1, value: {country: US}}
          orders:
            - value: {customer_id: c-1, placed_at: 2025-03-01T09:00:00Z, amount: 120}
            - value: {customer_id: c-1, placed_at: 2025-03-01T09:12:00Z, amount: 45}
        expect:
          revenue:
            - {key: US, value: {orders: 1, revenue: 120}}
            - {key: US, value: {orders: 2, revenue: 165}}

  - name: sets aside the order of an unknown customer
    steps:
      - send:
          orders:
            - {key: o-9, value: {customer_id: c-9, placed_at: 2025-03-01T09:00:00Z, amount: 10}}
        expect: {revenue: []}
        dead_letters: [{key: o-9, error: customer.country}]
