x-terms: &terms
  - {key: k, value: {amount: 0.01}}
  - {key: k, value: {amount: 0.05}}
  - {key: k, value: {amount: 19.90}}
  - {key: k, value: {amount: 9007199254740993.07}}
x-sums: &sums
  - {value: {amount: 0.03}}
  - {value: {amount: 0.18}}
  - {value: {amount: 59.88}}
  - {value: {amount: 27021597764223039.09}}
x-expected: &expected
  json-sums:
    - {raw: '{"amount":0.03}'}
    - {raw: '{"amount":0.18}'}
    - {raw: '{"amount":59.88}'}
    - {raw: '{"amount":27021597764223039.09}'}
  avro-sums: *sums
  proto-sums: *sums

tests:
  - name: decimals from JSON
    steps: [{send: {json: *terms}, expect: *expected}]
  - name: decimals from Avro
    steps: [{send: {avro: *terms}, expect: *expected}]
  - name: decimals from Protobuf
    steps: [{send: {proto: *terms}, expect: *expected}]
  - name: decimals from CSV
    steps:
      - send:
          csv: [{key: k, raw: "0.01"}, {key: k, raw: "0.05"}, {key: k, raw: "19.90"}, {key: k, raw: "9007199254740993.07"}]
        expect: *expected

  - name: Protobuf's times have fractions of varying length
    steps:
      - send:
          calls:
            - {key: k, value: {at: "2024-01-01T00:00:00.500Z", took: 10s}}
            - {key: k, value: {at: "2024-01-01T00:00:00Z", took: 9.500s}}
        expect:
          latest:
            - {value: {at: "2024-01-01T00:00:00.500Z", took: 10s}}
            - {value: {at: "2024-01-01T00:00:00.500Z", took: 10s}}
