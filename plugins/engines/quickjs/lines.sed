# Edits quickjs.c, so that every failure has a line, even that of a script which is stopped from outside.

# Each jump notes where it leads, in place of polling for an interrupt, which the engine never asks for.
/^        CASE(OP_goto):$/,/^        CASE(OP_catch):$/s/if (unlikely(js_poll_interrupts(ctx)))/if ((sf->cur_pc = pc + 1, false))/

# Each statement has a line, even one such as `for (;;) {}`.
s|^    /\* specific label handling \*/$|    emit_source_loc(s);|

# An error in a regular expression already has an empty stack, which would keep out the one with its line.
s|/\* add the line number info \*/|set_value(s->ctx, \&JS_VALUE_GET_OBJ(s->ctx->rt->current_exception)->u.object_data, JS_UNDEFINED);|
