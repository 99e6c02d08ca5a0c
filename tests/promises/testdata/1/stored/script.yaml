# How recording.zip was made. A record is [TIMESTAMP, KEY, VALUE], and perhaps the header "op".
# In a value, … stands for 70 KiB of text.
topics:
  global-customers: 2
  global-rates: 1
  prices: 2
  quotes: 2
  sales: 1
  clicks: 1
  visits: 1
  orders: 1
  payments: 1
  calls: 1
  blobs: 1
  out-quotes: 1
  out-totals: 1
  out-tumbling: 1
  out-late: 1
  out-hopping: 1
  out-sessions: 1
  out-first: 1
  out-paid: 1
  out-noted: 1

processed:
  - send:
      global-customers:
        - [1, c1, '{"country":"NZ"}']
        - [2, c2, '{"country":"US"}']
        - [3, c3, '{"country":"FR"}']
        - [4, c3, '']
      global-rates:
        - [1, eur, '1.1']
      prices:
        - [1000, a, '{"cents":100}']
        - [5000, b, '{"cents":200}']
        - [5001, c, '{"cents":300}']
        - [5002, c, '']
      clicks:
        - [1000, a, '{"n":1}']
        - [11000, a, '{"n":2}']
        - [12000, a, '{"n":3}']
        - [12500, c, '{"n":7}']
      visits:
        - [1000, a, '"first"']
        - [2000, b, '"first"']
      orders:
        - [1000, o1, '"order 1"']
        - [2000, o2, '"order 2"']
        - [3000, o3, '"order 3"', kept]
      payments:
        - [1500, o1, '"payment 1"']
      blobs:
        - [1000, bytes, '[1, 2]', put]
        - [1000, large, '"…"', put]
      calls:
        - [1001, document, '{"exact":12345678901234567890.50,"list":[true,null,"é"]}', put]
        - [1002, deleted, '1', put]
  - command: [plugin swap, rekey, --node, by-country, --config, FIXTURE/stored/by-country.yaml]
  - command: [plugin swap, rate-format, FIXTURE/plugins/c.wasm, --rebuild]
  - command: [plugin swap, guest, FIXTURE/plugins/assemblyscript.wasm, --config, FIXTURE/stored/swapped.yaml]
  - command: [plugin swap, guest, --config, FIXTURE/stored/withdrawn.yaml]
  - command: [plugin rollback, guest]
  - send:
      sales:
        - [1000, c1, '{"amount":10}']
        - [2000, c1, '{"amount":2}']
        - [3000, c2, '{"amount":0.25}']
      calls:
        - [1003, deleted, '1', delete]
        - [1004, by stream, '{"clock":0,"due":9000}', timer_set]
        - [1005, by wall, '{"clock":1,"due":9000000000000}', timer_set]
        - [1006, by watermark, '{"clock":2,"due":500}', timer_set]
        - [1007, cancelled, '{"clock":0,"due":8000}', timer_set]
        - [1008, cancelled, '{"clock":0,"due":8000}', timer_cancel]
        - [2000, watermark, '{"time":300}', watermark]

stranded:
  variables: [PAID_FORMAT=int64]
  send:
    payments:
      - [4000, o2, '"payment 2"']

waiting:
  quotes:
    - [12000, a, '{}']
    - [12001, b, '{}']
    - [12002, c, '{}']
  sales:
    - [4000, c1, '{"amount":3}']
    - [5000, c2, '{"amount":0.5}']
    - [6000, c3, '{"amount":99}']
  clicks:
    - [2000, a, '{"n":4}']
    - [13000, a, '{"n":5}']
    - [40000, b, '{"n":6}']
  visits:
    - [3000, a, '"again"']
    - [3500, c, '"first"']
    - [9000, b, '"much later"']
  orders:
    - [100000, o9, '"order 9"']
  calls:
    - [1500, describe, '{}', describe]
    - [3000, scan, '{"from":"","reverse":false}', scan]
    - [3001, eur, '{}', global_get]
    - [3002, setup, '{}', setup]
    - [3003, watermark, '{"time":0}', watermark]
    - [3004, watermark, '{"time":600}', watermark]
    - [4000000, tick, '"an hour on"']
