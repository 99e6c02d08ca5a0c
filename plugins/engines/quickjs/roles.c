// Starts a script, and calls its function for each role.
#include <malloc.h>
#include <stdlib.h>
#include <string.h>

#include "engine.h"
#include "prelude.h"

// QuickJS throws a RangeError when it has used this much of the 2 MiB that the linker gives the stack.
enum { STACK_LIMIT = 1900 << 10 };

JSContext *js;
uint32_t call_number;

static JSValue hooks, context;
static JSValue process, on_timer, on_punctuation, deserialize, serialize, handle_error, migrate;
static bool any_rejection;

// ---- Memory ----

// A script could catch an exception and go on without the memory, so running out is a trap.
static void *granted(void *memory) {
  if (!memory) ws_panic("the script needs more memory: see the plugin's limits.memory");
  return memory;
}

static void *allocate_zeroed(void *opaque, size_t count, size_t size) { return granted(calloc(count, size)); }
static void *allocate(void *opaque, size_t size) { return granted(malloc(size)); }
static void release(void *opaque, void *memory) { free(memory); }
static void *reallocate(void *opaque, void *memory, size_t size) { return granted(realloc(memory, size ? size : 1)); }
static size_t usable_size(const void *memory) { return malloc_usable_size((void *)memory); }

// ---- Calls ----

void add_function(JSValueConst object, const char *name, JSCFunction *function, int parameters) {
  JS_DefinePropertyValueStr(js, object, name, JS_NewCFunction(js, function, name, parameters), JS_PROP_WRITABLE | JS_PROP_CONFIGURABLE);
}

// Frees the arguments. One that is an exception is the result.
static JSValue call(JSValueConst function, int argc, JSValue *argv) {
  bool ok = true;
  for (int i = 0; i < argc; i++) ok = ok && !JS_IsException(argv[i]);
  JSValue result = ok ? JS_Call(js, function, JS_UNDEFINED, argc, argv) : JS_EXCEPTION;
  for (int i = 0; i < argc; i++) JS_FreeValue(js, argv[i]);
  return result;
}

JSValue call_hook(const char *name, int argc, JSValue *argv) {
  JSValue hook = JS_GetPropertyStr(js, hooks, name), result = call(hook, argc, argv);
  JS_FreeValue(js, hook);
  return result;
}

static void track_rejection(JSContext *js, JSValueConst promise, JSValueConst reason, bool handled, void *opaque) {
  any_rejection = true;
  JSValue arguments[] = {JS_DupValue(js, promise), JS_DupValue(js, reason), JS_NewBool(js, handled)};
  JS_FreeValue(js, call_hook("trackRejection", 3, arguments));
}

// Runs all that a call has left waiting, so that none of it is done for another record. It takes
// the call's result, and gives what that came to. A rejection that nothing handled is an exception.
static JSValue finish(JSValue result) {
  JSRuntime *runtime = JS_GetRuntime(js);
  if (!JS_IsJobPending(runtime) && !any_rejection && !JS_IsPromise(result)) return result;
  JSValue thrown = JS_IsException(result) ? JS_GetException(js) : JS_UNINITIALIZED;
  JSContext *failed_in;
  for (int status; (status = JS_ExecutePendingJob(runtime, &failed_in)) != 0;) {
    if (status > 0) continue;
    JS_FreeValue(js, thrown);
    thrown = JS_GetException(js);
  }
  any_rejection = false;
  JSValue checked = call_hook("throwUnhandled", 0, NULL);
  if (!JS_IsUninitialized(thrown)) checked = JS_Throw(js, thrown);
  if (!JS_IsException(checked) && !JS_IsPromise(result)) return result;
  if (!JS_IsException(checked)) {
    switch (JS_PromiseState(js, result)) {
    case JS_PROMISE_FULFILLED: checked = JS_PromiseResult(js, result); break;
    case JS_PROMISE_REJECTED: checked = JS_Throw(js, JS_PromiseResult(js, result)); break;
    default: checked = JS_ThrowPlainError(js, "the script waits for a promise that nothing will settle");
    }
  }
  JS_FreeValue(js, result);
  return checked;
}

static ws_error describe_exception(void) {
  JSValue described = call_hook("describe", 2, (JSValue[]){JS_GetException(js), qjs_take_backtrace(js)});
  ws_bytes text = ws_str("the script threw something that cannot be shown");
  if (JS_IsException(described) || !text_from_js(described, BAD_REPLACED, &text)) JS_FreeValue(js, JS_GetException(js));
  JS_FreeValue(js, described);
  return ws_copy(text).data;
}

// Ends the work on one record, and frees its result.
static ws_error end_call(JSValue result, bool ok) {
  ws_error error = ok ? WS_OK : describe_exception();
  JS_FreeValue(js, result);
  JS_FreeValue(js, qjs_take_backtrace(js));
  close_record();
  forget_spellings();
  call_number++;
  return error;
}

// ---- Starting ----

static ws_doc code;

static JSValue run_prelude(const char *source, size_t len) { return JS_Eval(js, source, len, "prelude", JS_EVAL_TYPE_GLOBAL); }

NATIVE(load_url) { return run_prelude(prelude_url, sizeof prelude_url - 1); }

static void start_engine(const ws_setup *setup) {
  static const JSMallocFunctions memory = {allocate_zeroed, allocate, release, reallocate, usable_size};
  JSRuntime *runtime = JS_NewRuntime2(&memory, NULL);
  JS_SetMaxStackSize(runtime, STACK_LIMIT);
  JS_SetHostPromiseRejectionTracker(runtime, track_rejection, NULL);
  js = JS_NewContext(runtime);

  JSValue native = JS_NewObject(js), global = JS_GetGlobalObject(js);
  start_encoder();
  add_record_class(setup);
  add_document_class(native);
  add_headers_prototype(native);
  add_stores(native);
  add_services(native);
  add_line_table(native, code);
  add_function(native, "loadUrl", load_url, 0);
  hooks = JS_NewObject(js);
  JS_SetPropertyStr(js, native, "hooks", JS_DupValue(js, hooks));
  JS_SetPropertyStr(js, global, "native", native);
  JS_FreeValue(js, global);
  if (JS_IsException(run_prelude(prelude_main, sizeof prelude_main - 1))) ws_panic("prelude: %s", JS_ToCString(js, JS_GetException(js)));
}

// Runs the script's top level, and returns what it exports.
static JSValue load_script(void) {
  ws_bytes source = ws_doc_bytes(ws_doc_get(code, "source"));
  if (source.len == 0 || source.data[source.len - 1] != '\0') ws_panic("the script is damaged: build it again");
  // URL is slow to load, so that is not left to a record if it can be foreseen.
  bool uses_url = strstr(source.data, "new URL") || strstr(source.data, "URL.parse") || strstr(source.data, "URL.canParse");
  if (uses_url && JS_IsException(call_hook("loadUrl", 0, NULL))) return JS_EXCEPTION;
  JSValue module = JS_Eval(js, source.data, source.len - 1, SCRIPT_NAME, JS_EVAL_TYPE_MODULE | JS_EVAL_FLAG_COMPILE_ONLY);
  if (JS_IsException(module)) return module;
  JSModuleDef *definition = JS_VALUE_GET_PTR(module);
  return JS_IsException(finish(JS_EvalFunction(js, module))) ? JS_EXCEPTION : JS_GetModuleNamespace(js, definition);
}

static JSValue setup_to_js(const ws_setup *setup) {
  JSValue object = JS_NewObject(js);
  JS_SetPropertyStr(js, object, "role", key_to_js(setup->role));
  JS_SetPropertyStr(js, object, "plugin", key_to_js(setup->plugin));
  JS_SetPropertyStr(js, object, "node", key_to_js(setup->node));
  JS_SetPropertyStr(js, object, "part", key_to_js(setup->part));
  JS_SetPropertyStr(js, object, "topic", key_to_js(setup->topic));
  JS_SetPropertyStr(js, object, "config", doc_to_js(setup->config));
  JS_SetPropertyStr(js, object, "parents", doc_to_js(setup->parents));
  JS_SetPropertyStr(js, object, "stores", doc_to_js(setup->stores));
  JS_SetPropertyStr(js, object, "globals", doc_to_js(setup->globals));
  JS_SetPropertyStr(js, object, "version", integer_to_js(setup->version));
  return object;
}

static bool start_script(const ws_setup *setup) {
  JSValue exports = load_script();
  if (JS_IsException(exports)) return false;
  process = JS_GetPropertyStr(js, exports, "process");
  on_timer = JS_GetPropertyStr(js, exports, "onTimer");
  on_punctuation = JS_GetPropertyStr(js, exports, "onPunctuation");
  deserialize = JS_GetPropertyStr(js, exports, "deserialize");
  serialize = JS_GetPropertyStr(js, exports, "serialize");
  handle_error = JS_GetPropertyStr(js, exports, "handleError");
  migrate = JS_GetPropertyStr(js, exports, "migrate");
  context = call_hook("newContext", 2, (JSValue[]){setup_to_js(setup), JS_DupValue(js, exports)});
  return !JS_IsException(finish(call_hook("start", 2, (JSValue[]){JS_DupValue(js, context), exports})));
}

static void init(const ws_setup *setup) {
  start_engine(setup);
  ws_error error = end_call(JS_UNDEFINED, start_script(setup));
  if (error) ws_refuse(NULL, "%s", error);
}

// The SDK's setup lacks the field "script", so that is read from the frame's only record.
__attribute__((export_name("ws_init"))) const void *ws_init(void *frame) {
  enum { RECORDS_AT = 12, VALUE_AT = 8 };
  const char *record = *(const char **)((char *)frame + RECORDS_AT);
  ws_doc setup;
  ws_error error = ws_doc_open((ws_value){WS_KIND_DOCUMENT, *(const ws_bytes *)(record + VALUE_AT)}, &setup);
  ws_bytes script = ws_doc_bytes(ws_doc_get(setup, "script"));
  if (error || ws_doc_open((ws_value){WS_KIND_DOCUMENT, script}, &code)) ws_panic("the engine was given no script that it can read");
  return ws_run_init_(frame, init);
}

// ---- Roles ----

static JSValue call_with(JSValueConst function, JSValue argument) {
  return finish(call(function, 2, (JSValue[]){argument, JS_DupValue(js, context)}));
}

// Whoever returns a value expects it to go on, so passing over it would lose data. What is let through is what
// `wanted && ctx.emit(record)` gives, and Promise.all of functions that return nothing.
static bool is_nothing(JSValueConst result) {
  if (!JS_ToBool(js, result)) return true;
  int64_t length;
  bool nothing = JS_IsArray(result) && JS_GetLength(js, result, &length) == 0;
  for (int64_t i = 0; nothing && i < length; i++) {
    JSValue item = JS_GetPropertyInt64(js, result, i);
    nothing = JS_IsUndefined(item);
    JS_FreeValue(js, item);
  }
  return nothing || FAIL("returning or yielding a value does nothing: pass it to ctx.emit, and return nothing");
}

static ws_error run_process(const ws_record *record) {
  JSValueConst function = record->event == WS_EVENT_RECORD ? process : record->event == WS_EVENT_TIMER ? on_timer : on_punctuation;
  if (JS_IsUndefined(function)) return "a timer of an earlier version is due, and the script does not export onTimer";
  open_record(record);
  JSValue result = call_with(function, JS_DupValue(js, current_record));
  return end_call(result, !JS_IsException(result) && is_nothing(result));
}
WS_PROCESSOR(run_process)

static bool is_result(JSValueConst result, const char *function) {
  return !JS_IsException(result) && (!JS_IsUndefined(result) || FAIL("%s returned nothing; to give no value, return null", function));
}

static ws_error run_deserialize(const ws_record *record, ws_value *out) {
  open_record(record);
  JSValue result = call_with(deserialize, current_value());
  return end_call(result, is_result(result, "deserialize") && value_from_js(result, out));
}
WS_DESERIALIZER(run_deserialize)

static bool wire_from_js(JSValueConst result, ws_value *out) {
  if (JS_IsNull(result) || is_bytes(result)) return value_from_js(result, out);
  if (!JS_IsString(result)) return FAIL("serialize must return a Uint8Array, a string or null");
  out->kind = WS_KIND_BYTES;
  return text_from_js(result, BAD_ESCAPED, &out->bytes);
}

static ws_error run_serialize(const ws_record *record, ws_value *out) {
  open_record(record);
  JSValue result = call_with(serialize, current_value());
  return end_call(result, is_result(result, "serialize") && wire_from_js(result, out));
}
WS_SERIALIZER(run_serialize)

static ws_error run_migrate(const ws_old_entry *entry, ws_value *out) {
  open_record(&(ws_record){.key = entry->key, .value = entry->value, .offset = entry->version});
  JSValue result = call_with(migrate, JS_DupValue(js, current_record));
  return end_call(result, is_result(result, "migrate") && result_from_js(result, out));
}
WS_MIGRATION(run_migrate)

static ws_decision run_handle_error(const ws_record *record, const ws_failure *failure) {
  JSValue told = JS_NewObject(js);
  JS_SetPropertyStr(js, told, "stage", key_to_js(failure->stage));
  JS_SetPropertyStr(js, told, "kind", key_to_js(failure->kind));
  JS_SetPropertyStr(js, told, "message", key_to_js(failure->message));
  JS_SetPropertyStr(js, told, "node", key_to_js(failure->node));
  JS_SetPropertyStr(js, told, "plugin", key_to_js(failure->plugin));
  open_record(record);
  JSValue result = finish(call(handle_error, 3, (JSValue[]){told, JS_DupValue(js, current_record), JS_DupValue(js, context)}));
  JSValue decision = call_hook("decision", 1, &result);
  ws_error error = end_call(JS_UNDEFINED, !JS_IsException(decision));
  // A handler has no way to fail but a trap.
  if (error) ws_panic("%s", error);
  return JS_VALUE_GET_INT(decision);
}
WS_ERROR_HANDLER(run_handle_error)
