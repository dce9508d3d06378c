"""perf.data, as described in perf.data-file-format.txt and linux/perf_event.h."""
