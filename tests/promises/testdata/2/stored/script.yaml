# How recording.zip was made. A record is [TIMESTAMP, KEY, VALUE]. In a value, … stands for 70 KiB of text.
topics:
  global-rates: 1
  orders: 1
  customers: 2
  profiles: 1
  sales: 1
  calls: 1
  alarms: 1
  beats: 1
  visits-web: 1
  asks: 1
  bids: 1
  prices: 1
  quotes: 1
  jobs: 1
  out-addressed: 1
  out-alarm: 1
  out-best: 1
  out-by-customer: 1
  out-counted: 1
  out-daily: 1
  out-deals: 1
  out-dearest: 1
  out-done: 1
  out-held: 1
  out-profile: 1
  out-quotes: 1
  out-revenue: 1
  out-sessions: 1
  out-sliding: 1
  out-stats: 1
  out-unique: 1

processed:
  - send:
      global-rates:
        - [1, r1, '{"code":"eur","rate":1.10}']
      customers:
        - [1000, ann, '{"tier":"gold"}']
        - [1000, bob, '{"tier":"silver"}']
      alarms:
        - [1000, '"42"', '{"due":9000}']
      jobs:
        - [1000, j1, '{"why":"first reason"}']
        - [2000, j2, '{"why":"second reason"}']
  - command: [deploy, FIXTURE/stored/deployed.yaml]
  - command: [plugin swap, script, --config, FIXTURE/stored/swapped.yaml]

killed:
  global-rates:
    - [2, r2, '{"code":"usd","rate":1}']
  profiles:
    - [1000, cy, '{"language":"de"}']
  orders:
    - [2000, o2, '{"customer":"ann","amount":4}']
    - [2001, o3, '{"customer":"ann","amount":7}']
    - [2002, o1, '{"customer":"ann","amount":10}']
    - [2003, o4, '{"customer":"bob","amount":1}']
  sales:
    - [1700000001000, s1, '{"shop":"s","user":"u1","price":0.10,"till":1}']
    - [1700000002000, s2, '{"shop":"s","user":"u2","price":2.25,"till":2}']
  alarms:
    - [2000, '43', '{"due":9001,"note":"…"}']
  beats:
    - [1000, k, '{}']
    - [2000, k, '{}']
  visits-web:
    - [1000, a, '{"id":1}']
    - [1500, b, '{"id":2}']
  asks:
    - [1000, k, '"ask"']
    - [1001, j, '"unanswered"']
  prices:
    - [1000, a, '100']
    - [5000, a, '200']

# The last order and the last sale stay unread. Without them, the call would wait for its quiet neighbours.
stranded:
  variables: [FORMAT=int64, FAIL_AT=2]
  error: told to fail here
  send:
    orders:
      - [3000, o1, '']
      - [1700000005000, o9, '{"customer":"zed","amount":1}']
    sales:
      - [1700000003000, s3, '{"shop":"s","user":"u1","price":0.20,"till":2}']
      - [1700100000000, s4, '{"shop":"z","user":"u9","price":1,"till":9}']
    calls:
      - [1700000004000, k, '{"count":3}']

while_stopped:
  - [dead-letters replay, --error, first reason, --yes]
before_resuming:
  - [dead-letters replay, --yes]

waiting:
  global-rates:
    - [3, r2, '{"code":"gbp","rate":1.25}']
  customers:
    - [4000, bob, '{"tier":"bronze"}']
    - [4001, cy, '{"tier":"gold"}']
  alarms:
    - [10000, '"later"', '{}']
  visits-web:
    - [3000, c, '{"id":1}']
    - [3500, d, '{"id":3}']
    - [9000, e, '{"id":2}']
  bids:
    - [2000, k, '"bid"']
    - [100000, k, '"much later"']
  quotes:
    - [3000, a, '{"code":"eur"}']
    - [6000, a, '{"code":"usd"}']
    - [6001, a, '{"code":"gbp"}']
