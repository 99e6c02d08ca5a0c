// Adds its customer's running totals to each order. ../python/main.py does the same.
import type { Context, Record } from "wasmstreams";

export function process(record: Record, ctx: Context): void {
  const order = record.value;
  const store = ctx.store("totals");
  const totals = store.get(record.key) ?? { orders: 0, revenue: 0 };
  totals.orders += 1;
  totals.revenue += order.amount * order.quantity;
  store.put(record.key, totals);
  order.totals = totals;
  ctx.emit(record);
}
