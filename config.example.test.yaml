# go run ./cmd/wasmstreams test config.example.test.yaml
pipeline: config.example.yaml

tests:
  - name: adds up the orders of each country
    steps:
      - send:
          customers:
            - {key: c-1, value: {country: US}}
            - {key: c-2, value: {country: DE}}
          orders:
            - value: "o-1,c-1,2025-03-01T09:00:00Z,120.50"
            - value: "o-2,c-2,2025-03-01T09:05:00Z,80.00"
            - value: "o-3,c-1,2025-03-01T09:20:00Z,45.75"
        expect:
          revenue:
            - {key: US, value: {orders: 1, revenue: 120.5}}
            - {key: DE, value: {orders: 1, revenue: 80}}
            - {key: US, value: {orders: 2, revenue: 166.25}, timestamp: 2025-03-01T09:20:00Z}

  - name: sets bad orders aside
    steps:
      - send:
          orders:
            - value: "o-1,c-1,2025-03-01T09:00:00Z,twelve euros"
            - value: "o-2,c-9,2025-03-01T09:05:00Z,80.00"
        expect: {revenue: []}
        dead_letters:
          - {value: "o-1,c-1,2025-03-01T09:00:00Z,twelve euros", error: amount}
          - {error: unknown customer c-9}
