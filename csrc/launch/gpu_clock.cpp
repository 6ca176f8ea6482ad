#include "launch/gpu_clock.h"

#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <mutex>
#include <utility>

#include "launch/cupti.h"

namespace gemscopy::launch {
namespace {

constexpr size_t kBufferBytes = 1 << 20;

// Never freed, since CUPTI's thread may deliver at exit.
auto& adding = *new std::mutex();
auto& busy = *new GpuSeconds();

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

const char* name_of(const Activity& record) {
  if (record.kind == kMemset) return "Memset";
  if (record.kind == kMemcpy)
    return record.direction == kHostToDevice   ? "Memcpy HtoD"
           : record.direction == kDeviceToHost ? "Memcpy DtoH"
                                               : "Memcpy";
  const char* name = reinterpret_cast<const KernelActivity&>(record).name;
  return name != nullptr ? name : "";
}

void read_buffer(void* /*context*/, uint32_t /*stream*/, void* buffer, size_t /*bytes*/, size_t used) {
  const std::lock_guard lock(adding);
  for (Activity* record = nullptr; cupti("cuptiActivityGetNextRecord", buffer, used, &record);) {
    const bool has_run =
        std::ranges::count(kActivityKinds, record->kind) && 0 < record->start && record->start < record->end;
    if (!has_run) continue;
    auto found = busy.find(std::string_view(name_of(*record)));
    if (found == busy.end()) found = busy.emplace(name_of(*record), 0).first;
    found->second += (record->end - record->start) * 1e-9;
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

GpuSeconds read_gpu_clock() {
  cupti("cuptiActivityFlushAll", kForcedFlush);
  const std::lock_guard lock(adding);
  return std::exchange(busy, {});
}

void stop_gpu_clock() {
  for (const int kind : kActivityKinds) cupti("cuptiActivityDisable", kind);
  read_gpu_clock();
}

}  // namespace gemscopy::launch
