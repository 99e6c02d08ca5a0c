fn main() {
    // Programs recurse on this stack. Only the pages that they touch take memory.
    if std::env::var("CARGO_CFG_TARGET_ARCH").is_ok_and(|arch| arch == "wasm32") {
        println!("cargo::rustc-link-arg=-zstack-size={}", 4 << 20);
    }
    println!("cargo::rerun-if-changed=build.rs");
}
