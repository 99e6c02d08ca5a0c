# wasmstreams test pipeline.test.yaml
tests:
  - name: routes by amount, then by region
    steps:
      - send:
          orders:
            - {key: o-1, value: {region: eu, amount: 999.99}, headers: {trace: t-1}}
            - {key: o-2, value: {region: us, amount: 80}}
            - {key: o-3, value: {region: eu, amount: 1000}}
        expect:
          orders.eu: [{key: o-1, value: {region: eu, amount: 999.99}, headers: {trace: t-1}}]
          orders.us: [{key: o-2}]
          review: [{key: o-3}]

  - name: sets aside an order for an unknown region
    steps:
      - send:
          orders: [{key: o-4, value: {region: moon, amount: 15}}]
        dead_letters: [{key: o-4, error: orders.moon}]
