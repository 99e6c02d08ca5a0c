// QuickJS itself, with the functions of internals.h beside its private ones.
#include "quickjs.c"

#include "internals.h"

// QuickJS reads this bit only in errors.
void qjs_mark_decoded(JSValueConst object) { JS_VALUE_GET_OBJ(object)->is_uncatchable_error = true; }
bool qjs_is_decoded(JSValueConst object) { return JS_VALUE_GET_OBJ(object)->is_uncatchable_error; }

bool qjs_is_ordinary(JSValueConst object) { return JS_VALUE_GET_OBJ(object)->class_id == JS_CLASS_OBJECT; }

JSAtom qjs_next_field(JSContext *js, JSValueConst object, uint32_t *index) {
  JSShape *shape = JS_VALUE_GET_OBJ(object)->shape;
  while (*index < (uint32_t)shape->prop_count) {
    JSShapeProperty *field = &get_shape_prop(shape)[(*index)++];
    bool listed = field->atom != JS_ATOM_NULL && field->flags & JS_PROP_ENUMERABLE;
    if (listed && JS_AtomGetKind(js, field->atom) == JS_ATOM_KIND_STRING) return field->atom;
  }
  return JS_ATOM_NULL;
}

static bool has_names(JSShape *shape, uint32_t count, const JSAtom *names) {
  if (!shape || (uint32_t)shape->prop_count != count) return false;
  const JSShapeProperty *fields = get_shape_prop(shape);
  for (uint32_t i = 0; i < count; i++) {
    if (fields[i].atom != names[i]) return false;
  }
  return true;
}

// The engine's allocator never fails.
JSValue qjs_new_object(JSContext *js, uint32_t count, const JSAtom *names, JSValue *values) {
  // Records repeat their shapes, so recent small ones are kept.
  enum { SHAPES = 127, MOST_FIELDS = 256 };
  static JSShape *recent[SHAPES];
  uint32_t hash = 0;
  for (uint32_t i = 0; i < count; i++) hash = hash * 31 + names[i];
  JSShape **kept = &recent[hash % SHAPES];
  if (has_names(*kept, count, names)) {
    JSValue object = JS_NewObjectFromShape(js, js_dup_shape(*kept), JS_CLASS_OBJECT, NULL);
    for (uint32_t i = 0; i < count; i++) JS_VALUE_GET_OBJ(object)->prop[i].u.value = values[i];
    return object;
  }
  JSValue object = JS_NewObject(js);
  JSObject *made = JS_VALUE_GET_OBJ(object);
  for (uint32_t i = 0; i < count; i++) {
    if (find_own_property1(made, names[i])) {
      JS_FreeValue(js, values[i]);
    } else {
      add_property(js, made, names[i], JS_PROP_C_W_E)->u.value = values[i];
    }
  }
  // QuickJS copies a shared shape before it changes it, but only if that is hashed.
  if (count <= MOST_FIELDS && made->shape->is_hashed) {
    js_free_shape_null(js->rt, *kept);
    *kept = js_dup_shape(made->shape);
  }
  return object;
}

static const char *ascii_of(JSString *string, size_t *len) {
  if (string->is_wide_char) return NULL;
  const uint8_t *characters = str8(string);
  uint8_t bits = 0;
  *len = string->len;
  for (size_t i = 0, n = string->len; i < n; i++) bits |= characters[i];
  return bits < 0x80 ? (const char *)characters : NULL;
}

const char *qjs_ascii(JSValueConst string, size_t *len) {
  return JS_VALUE_GET_TAG(string) == JS_TAG_STRING ? ascii_of(JS_VALUE_GET_STRING(string), len) : NULL;
}

const char *qjs_name_ascii(JSContext *js, JSAtom name, size_t *len) {
  return __JS_AtomIsTaggedInt(name) ? NULL : ascii_of(js->rt->atom_array[name], len);
}

JSValue qjs_take_backtrace(JSContext *js) {
  JSValue backtrace = js->error_back_trace;
  js->error_back_trace = JS_UNDEFINED;
  return backtrace;
}

bool qjs_call_at(JSRuntime *runtime, int depth, qjs_call *call) {
  for (JSStackFrame *frame = runtime->current_stack_frame; frame; frame = frame->prev_frame) {
    if (!JS_IsObject(frame->cur_func)) continue;
    JSObject *function = JS_VALUE_GET_OBJ(frame->cur_func);
    if (!js_class_has_bytecode(function->class_id) || depth-- > 0) continue;
    JSFunctionBytecode *code = function->u.func.function_bytecode;
    *call = (qjs_call){.line = code->line_num, .column = code->col_num};
    if (frame->cur_pc) call->line = find_line_num(code->realm, code, frame->cur_pc - code->byte_code_buf - 1, &call->column);
    JS_AtomGetStrRT(runtime, call->file, sizeof call->file, code->filename);
    if (code->func_name) JS_AtomGetStrRT(runtime, call->function, sizeof call->function, code->func_name);
    return true;
  }
  return false;
}
