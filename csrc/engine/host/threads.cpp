#include "engine/host/threads.h"

#include <ATen/Parallel.h>
#include <c10/util/env.h>

#include <atomic>
#include <sstream>

#include "cpu/cores.h"

namespace gemscopy::engine {
namespace {

constexpr int kUnread = -2, kUnset = -1;
std::atomic<int> wanted_threads = kUnread;

}  // namespace

void read_host_threads_variable() {
  const std::string text = c10::utils::get_env("GEMSCOPY_HOST_THREADS").value_or("");
  std::istringstream words(text);
  const bool is_blank = (words >> std::ws).eof();
  int count = 0;
  const bool is_count = words >> count && count >= 0 && (words >> std::ws).eof();
  wanted_threads = is_count ? count : kUnset;
  if (!is_blank && !is_count)
    TORCH_WARN("gemscopy: GEMSCOPY_HOST_THREADS must be a number of threads, but is '", text, "'. It is ignored.");
}

int most_host_threads() {
  if (wanted_threads == kUnread) read_host_threads_variable();
  const int wanted = wanted_threads;
  const int threads = at::in_parallel_region() ? 1 : wanted != kUnset ? wanted : at::get_num_threads();
  return threads > 1 ? std::min(threads, cpu::usable_cores()) : 1;
}

}  // namespace gemscopy::engine
