settings:
  application.id: unreleased
  bootstrap.servers: embedded
topics:
  orders:
    seed:
      file: orders.txt
      csv: {separator: ";", decimal: ",", encoding: windows-1252, header_line: 2, columns: [id, amount], text: [id], numbers: [amount], missing: [NA]}
sources:
  orders: {topic: orders, value: csv}
sinks:
  copies: {from: orders, topic: copies, value: csv}
