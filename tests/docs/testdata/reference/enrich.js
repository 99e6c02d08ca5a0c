export const manifest = { keys: "kept" };

export function process(record, ctx) {
  ctx.emit(record);
}
