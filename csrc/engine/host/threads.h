// How many threads a copy over the link may use.
#pragma once

namespace gemscopy::engine {

// The caller included: the least of torch's setting or GEMSCOPY_HOST_THREADS, and the cores that it can use now.
int most_host_threads();

// The variable is read on first need and by this call, since reading races with any thread's setenv.
void read_host_threads_variable();

}  // namespace gemscopy::engine
