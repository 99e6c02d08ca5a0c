# wasmstreams test pipeline.test.yaml
#
# Debezium writes 19.99 as B88=, 120.00 as LuA=, and 1 March 2025 as 20148.
x-snapshot: &snapshot
  send:
    shop.public.customers:
      - {key: '{"id":1}', value: {op: r, after: {id: 1, name: Ana, tier: gold}}}
      - {key: '{"id":2}', value: {op: r, after: {id: 2, name: Bo, tier: silver}}}
    shop.public.orders:
      - {key: '{"id":10}', value: {op: r, after: {id: 10, customer_id: 1, amount: B88=, placed: 20148, status: open}}}
      - {key: '{"id":11}', value: {op: r, after: {id: 11, customer_id: 1, amount: LuA=, placed: 20148, status: open}}}
  expect:
    open-orders:
      - {key: "10", value: {customer: Ana, tier: gold, amount: 19.99, placed: 2025-03-01}}
      - {key: "11", value: {customer: Ana, tier: gold, amount: 120.00, placed: 2025-03-01}}
    revenue-by-tier:
      - {key: gold, value: {orders: 1, revenue: 19.99, largest: 19.99}}
      - {key: gold, value: {orders: 2, revenue: 139.99, largest: 120.00}}

tests:
  - name: takes a cancelled order out of both results
    steps:
      - *snapshot
      - send:
          shop.public.orders:
            - {key: '{"id":11}', value: {op: u, after: {id: 11, customer_id: 1, amount: LuA=, placed: 20148, status: cancelled}}}
        expect:
          open-orders: [{key: "11", value: null}]
          revenue-by-tier: [{key: gold, value: {orders: 1, revenue: 19.99, largest: 19.99}}]

  - name: moves revenue with a customer's tier, and drops it with the customer
    steps:
      - *snapshot
      - send:
          shop.public.orders: [{key: '{"id":11}', value: {op: d, before: {id: 11}}}]
        expect:
          revenue-by-tier: [{key: gold, value: {orders: 1, revenue: 19.99, largest: 19.99}}]
      - restart: true
        send:
          shop.public.customers: [{key: '{"id":1}', value: {op: u, after: {id: 1, name: Ana, tier: silver}}}]
        expect:
          revenue-by-tier: [{key: gold, value: null}, {key: silver, value: {orders: 1, revenue: 19.99, largest: 19.99}}]
      - send:
          shop.public.customers: [{key: '{"id":1}', value: {op: d, before: {id: 1}}}]
        expect:
          revenue-by-tier: [{key: silver, value: null}]

  - name: stops at a truncate
    steps:
      - send:
          shop.public.orders: [{value: {op: t}}]
        fails: the table was truncated
