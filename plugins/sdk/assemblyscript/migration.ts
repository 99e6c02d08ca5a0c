// `export * from "wasmstreams/migration"` gives a module this role.
export { wasmstreams_abi_v1, ws_buffer } from "./internal/frame";
export { ws_init, ws_migrate } from "./internal/roles";
