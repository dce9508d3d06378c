// The shared library of app.cpp.
#define KEEP __attribute__((noinline))

static char *volatile last;

KEEP char *library_cold() { return new char[5000]; }
KEEP char *library_hot() { return new char[150]; }
KEEP char *library_calls(char *(*callback)()) { return last = callback(); }
