// Spends equal processor time in each way that it is asked to: processes MILLISECONDS WAY...
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static long milliseconds;

static long now(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1000 + time.tv_nsec / 1000000;
}

#define WORKER(name)                                          \
  __attribute__((noinline)) void *name(void *duration) {      \
    for (long end = now() + *(long *)duration; now() < end;)  \
      for (volatile int step = 0; step < 100000; step++) {}   \
    return NULL;                                              \
  }

#ifdef LIBRARY
WORKER(in_library)
#else
WORKER(in_parent)
WORKER(in_child)
WORKER(in_thread)
WORKER(after_exec)

// A way is one of the words below, or the path of a library to load, run and unload.
int main(int argc, char **argv) {
  milliseconds = atol(argv[1]);
  for (char **way = argv + 2; *way; way++) {
    pthread_t thread;
    if (!strcmp(*way, "parent")) {
      in_parent(&milliseconds);
    } else if (!strcmp(*way, "fork")) {
      if (!fork()) _exit(in_child(&milliseconds) != NULL);
      wait(NULL);
    } else if (!strcmp(*way, "thread")) {
      pthread_create(&thread, NULL, in_thread, &milliseconds);
      pthread_join(thread, NULL);
    } else if (!strcmp(*way, "exec")) {
      execl(argv[0], argv[0], argv[1], "again", NULL);
    } else if (!strcmp(*way, "again")) {
      after_exec(&milliseconds);
    } else {
      void *library = dlopen(*way, RTLD_NOW);
      if (!library) return 1;
      ((void *(*)(void *))dlsym(library, "in_library"))(&milliseconds);
      dlclose(library);
    }
  }
}
#endif
