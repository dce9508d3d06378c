// Runs a JavaScript file in Duktape: interpreter SCRIPT ROUNDS.
#include <stdio.h>
#include <stdlib.h>

#include "duktape.h"

int main(int argc, char **argv) {
  static char script[1 << 16];
  FILE *file = argc == 3 ? fopen(argv[1], "r") : NULL;
  if (!file || !fread(script, 1, sizeof script - 1, file)) return 2;
  duk_context *context = duk_create_heap_default();
  duk_push_int(context, atoi(argv[2]));
  duk_put_global_string(context, "rounds");
  int failed = duk_peval_string(context, script);
  puts(duk_safe_to_string(context, -1));
  duk_destroy_heap(context);
  return failed;
}
