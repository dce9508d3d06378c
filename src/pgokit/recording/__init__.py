"""What ran: perf script text, perf.data and address spaces."""
