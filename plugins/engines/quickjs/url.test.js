// Holds the quick paths of prelude/url.js to the reference parser. build.sh runs it.
import assert from "node:assert/strict";
import { test } from "node:test";
import reference from "whatwg-url";
import "./prelude/url.js";

const starts = ["http://a", "https://shop.example", "https://a.b/", "https://a.b/p?", "http://", "https://xn--", "HTTP://1"];
const pieces = [..."ab0189./:?#&=+-_~%'[]@ é\\", "..", "%2e", "%2E", "%20", "%C3%A9", "%ff", "%EF%BB%BF", ":80", ":443", ":0", "0x", "\n"];

let seed = 1;
function pick(list) {
  seed = (seed * 48271) % 2147483647;
  return list[seed % list.length];
}

function observe(Class, text) {
  const url = Class.parse(text);
  if (!url) return null;
  const { href, origin, protocol, username, password, host, hostname, port, pathname, search, hash, searchParams } = url;
  const seen = [
    href,
    origin,
    protocol,
    username,
    password,
    host,
    hostname,
    port,
    pathname,
    search,
    hash,
    JSON.stringify([...searchParams]),
  ];
  searchParams.append("b", text);
  searchParams.set("a", "1");
  searchParams.delete("0");
  searchParams.sort();
  seen.push(url.href, searchParams.get("b"), searchParams.has("a", "2"));
  url.search = text;
  return [...seen, [...searchParams]];
}

test("random addresses", () => {
  assert.notEqual(URL, reference.URL);
  for (let i = 0; i < 20000; i++) {
    const text = pick(starts) + Array.from({ length: i % 8 }, () => pick(pieces)).join("");
    assert.deepEqual(observe(URL, text), observe(reference.URL, text), JSON.stringify(text));
  }
});
