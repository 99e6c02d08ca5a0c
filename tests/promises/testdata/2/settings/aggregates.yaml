settings:
  application.id: unreleased
  bootstrap.servers: embedded
sources:
  orders: {topic: orders, value: json}
globals:
  prices: {topic: prices, value: json}
processors:
  priced: {from: orders, plugin: lookup, globals: [prices], config: {key: {sku: sku, region: region}, into: listed}}
  totals:
    from: priced
    plugin: aggregate
    stores: [totals]
    config:
      window: {size: 1h, in_key: true}
      emit: {every: 1s}
      fields:
        revenue: sum(qty * (`unit price` - 0.5) / 2)
        buyers: count(distinct user) where status in ('paid', 'sent') and not (qty < 1 or sku is null)
        oldest: first(status)
        latest: last(status)
        least: arg_min(amount, id)
        best: arg_max(amount, id)
        items: collect(sku, 100)
        kinds: collect(distinct sku, 100)
  cheapest: {from: orders, plugin: top, stores: [cheapest], config: {by: [amount, id], n: 3, order: asc}}
sinks:
  out: {from: [totals, cheapest], topic: out, value: json}
