#include "launch/gpu_clock.h"

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <cstdlib>

#include "launch/cupti.h"

namespace gemscopy::launch {
namespace {

constexpr size_t kBufferBytes = 1 << 20;

std::atomic<uint64_t> busy_nanoseconds;

// True on success. torch's CPU library is the one that links to CUPTI.
template <class... Args>
bool cupti(const char* name, Args... args) {
  static void* const library = dlopen("libtorch_cpu.so", RTLD_NOW | RTLD_NOLOAD);
  const auto function = reinterpret_cast<int (*)(Args...)>(library != nullptr ? dlsym(library, name) : nullptr);
  return function != nullptr && function(args...) == 0;
}

uint64_t now() { return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

void lend_buffer(void** buffer, size_t* bytes, size_t* most_records) {
  *buffer = std::calloc(1, kBufferBytes);
  *bytes = *buffer != nullptr ? kBufferBytes : 0;
  *most_records = 0;
}

void read_buffer(void* /*context*/, uint32_t /*stream*/, void* buffer, size_t /*bytes*/, size_t used) {
  for (Activity* record = nullptr; cupti("cuptiActivityGetNextRecord", buffer, used, &record);) {
    const bool has_run =
        std::ranges::count(kActivityKinds, record->kind) && 0 < record->start && record->start < record->end;
    if (has_run) busy_nanoseconds += record->end - record->start;
  }
  std::free(buffer);
}

}  // namespace

bool start_gpu_clock() {
  // torch's profiler may have left it counting the CPU's ticks.
  return cupti("cuptiActivityRegisterTimestampCallback", now) &&
         cupti("cuptiActivityRegisterCallbacks", lend_buffer, read_buffer) &&
         std::ranges::all_of(kActivityKinds, [](int kind) { return cupti("cuptiActivityEnable", kind); });
}

double read_gpu_clock() {
  cupti("cuptiActivityFlushAll", kForcedFlush);
  return busy_nanoseconds.exchange(0) * 1e-9;
}

void stop_gpu_clock() {
  for (const int kind : kActivityKinds) cupti("cuptiActivityDisable", kind);
  read_gpu_clock();
}

}  // namespace gemscopy::launch
