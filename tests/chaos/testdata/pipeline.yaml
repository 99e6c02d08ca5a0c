# The campaign fills in what stands in angle brackets. One that begins a line may turn it into a comment.
plugins:
  ledger: {source: ledger.js}
stores:
  ledger: {version: <version>}
sources:
  payments: {topic: "{{payments}}", value: json}
  <tables>orders: {topic: "{{orders}}", value: json}
  <tables>customers: {topic: "{{customers}}", value: json}
processors:
  by-account: {from: payments, plugin: rekey, config: {key: account}}

  stamped: {from: by-account, plugin: jq, config: {program: ".above = <deployment>"}}
  ledger: {from: stamped, plugin: ledger, stores: [ledger], config: {below: <deployment>, version: <version>}}

  windows:
    from: by-account
    plugin: aggregate
    stores: [windows]
    config: {window: {size: 2s}, emit: final, fields: {count: count, sum: sum(amount), branch: max(branch)}}
  by-branch: {from: windows, plugin: rekey, config: {key: branch}}
  totals:
    from: by-branch
    plugin: aggregate
    stores: [totals]
    config: {window: {size: 6s}, emit: final, fields: {count: sum(count), sum: sum(sum)}}

  <tables>order-rows: {from: orders, plugin: table, stores: [orders]}
  <tables>customer-rows: {from: customers, plugin: table, stores: [customers]}
  <tables>view: {from: [order-rows, customer-rows], plugin: join, stores: [view], config: {left: order-rows, right: customer-rows, type: left, foreign_key: customer}}

  # Every other deployment has a subtopology more, so that the group must share out new tasks.
  <spare>spare: {from: by-account, repartition: {partitions: 1}, plugin: jq, config: {program: empty}}
sinks:
  ledger: {from: ledger, topic: "{{ledger}}", value: json}
  windows: {from: windows, topic: "{{windows}}", value: json}
  totals: {from: totals, topic: "{{totals}}", value: json}
  <tables>view: {from: view, topic: "{{view}}", value: json}
