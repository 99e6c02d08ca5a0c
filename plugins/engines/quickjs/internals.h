// What the engine needs of QuickJS beyond its public interface.
#ifndef INTERNALS_H
#define INTERNALS_H

#include "quickjs.h"

// A mark on the objects and arrays that were read from a document. Scripts cannot see it.
void qjs_mark_decoded(JSValueConst object);
bool qjs_is_decoded(JSValueConst object);

// Whether the object is of the built-in class Object, as literals and instances of classes are.
bool qjs_is_ordinary(JSValueConst object);

// Gives the name of an ordinary object's next enumerable field, or JS_ATOM_NULL after the last. Unlike
// Object.keys, it keeps names such as "2" where they were added. Start *index at 0. The name is borrowed.
JSAtom qjs_next_field(JSContext *js, JSValueConst object, uint32_t *index);

// Makes an ordinary object with the first field of each name. It frees the values, and not the names.
JSValue qjs_new_object(JSContext *js, uint32_t count, const JSAtom *names, JSValue *values);

// The characters of a string or a name if they are all ASCII, in place. Otherwise NULL.
const char *qjs_ascii(JSValueConst string, size_t *len);
const char *qjs_name_ascii(JSContext *js, JSAtom name, size_t *len);

// Gives the stack of the latest exception, even one that is no Error, or undefined. QuickJS then forgets it.
JSValue qjs_take_backtrace(JSContext *js);

typedef struct {
  char file[32], function[64];
  int line, column;
} qjs_call;

// Describes the call of a JavaScript function that is depth calls from the innermost, or returns
// false if there is none. It allocates nothing, so it may follow a trap.
bool qjs_call_at(JSRuntime *runtime, int depth, qjs_call *call);

#endif
