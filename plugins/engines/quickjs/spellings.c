// A script sees 1.50 as the number 1.5. This table remembers how such numbers were written, for the
// time of one record, so that they come out as they went in.
//
// In an object or array that was read, a number is known by its exact place. In one that the script
// made, as with {...value}, it is known by the name of its field.
#include <stdlib.h>
#include <string.h>

#include "engine.h"

typedef struct {
  // Undefined for an entry by the name of a field, which is then the slot.
  JSValue holder;
  uint32_t slot;
  uint64_t number;
  ws_bytes spelling;
} entry;

enum { FIRST_CAPACITY = 16 };

// The table lies in scratch memory. An entry with no spelling is free.
static entry *entries;
static size_t count, capacity;

static void *address_of(JSValueConst holder) { return JS_IsObject(holder) ? JS_VALUE_GET_PTR(holder) : NULL; }

static entry *entry_for(JSValueConst holder, uint32_t slot, uint64_t number) {
  const uint64_t golden = 0x9e3779b97f4a7c15;
  uint64_t hash = (((uint64_t)(uintptr_t)address_of(holder) << 32 | slot) * golden ^ number ^ number >> 32) * golden;
  for (size_t i = hash >> 32;; i++) {
    entry *e = &entries[i & (capacity - 1)];
    if (!e->spelling.data || (address_of(e->holder) == address_of(holder) && e->slot == slot && e->number == number)) return e;
  }
}

static void grow(void) {
  entry *old = entries;
  size_t old_capacity = capacity;
  capacity = capacity ? 2 * capacity : FIRST_CAPACITY;
  entries = memset(ws_alloc(capacity * sizeof(entry)), 0, capacity * sizeof(entry));
  for (size_t i = 0; i < old_capacity; i++) {
    if (old[i].spelling.data) *entry_for(old[i].holder, old[i].slot, old[i].number) = old[i];
  }
}

static uint64_t bits_of(double number) {
  uint64_t bits;
  memcpy(&bits, &number, sizeof bits);
  return bits;
}

// Holding on to the holder keeps its address from being used again, and so for the name.
static void add(JSValueConst holder, uint32_t slot, double number, ws_bytes spelling) {
  if (2 * count >= capacity) grow();
  entry *e = entry_for(holder, slot, bits_of(number));
  if (e->spelling.data) return;
  *e = (entry){JS_DupValue(js, holder), JS_IsObject(holder) ? slot : JS_DupAtom(js, slot), bits_of(number), spelling};
  count++;
}

void note_spelling(place at, JSValueConst value, ws_bytes spelling) {
  double number;
  JS_ToFloat64(js, &number, value);
  spelling = ws_copy(spelling);
  if (JS_IsObject(at.holder)) add(at.holder, at.slot, number, spelling);
  add(JS_UNDEFINED, at.field, number, spelling);
}

ws_bytes find_spelling(place at, double number) {
  if (count == 0) return WS_NULL;
  if (JS_IsObject(at.holder) && qjs_is_decoded(at.holder)) return entry_for(at.holder, at.slot, bits_of(number))->spelling;
  return entry_for(JS_UNDEFINED, at.field, bits_of(number))->spelling;
}

void forget_spellings(void) {
  for (entry *e = entries; e < entries + capacity; e++) {
    if (!e->spelling.data) continue;
    if (!JS_IsObject(e->holder)) JS_FreeAtom(js, e->slot);
    JS_FreeValue(js, e->holder);
  }
  count = capacity = 0;
}
