// The functions that are written in C. Scripts do not get to see them.
export const native = globalThis.native;
delete globalThis.native;
