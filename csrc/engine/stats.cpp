#include "engine/stats.h"

#include <gemscopy/gemscopy.h>

#include <array>
#include <atomic>
#include <utility>

namespace gemscopy {
namespace {

using Counter = std::atomic<uint64_t>;

constexpr std::array kReasonNames{
    "not_cuda",   "cross_device",   "tensor_kind",   "conj_or_neg",   "dtype",      "misaligned",
    "no_driver",  "driver_too_old", "no_code",       "load_failed",   "compiler",   "vmap",
    "invalid",    "foreign_memory", "torch_version", "layout",        "not_faster", "overlap",
    "mask_index", "accumulate",     "deterministic", "graph_capture", "no_staging",
};
static_assert(kReasonNames.size() == static_cast<size_t>(engine::Reason::kCount));

std::array<Counter, kReasonNames.size()> fallbacks;
Counter engine_copies;
thread_local bool is_counted = false, in_fallback = false;

Counter* launches() {
  static Counter* const counters = new Counter[plan::all_variants().size()]();  // outlives destructors that copy
  return counters;
}

}  // namespace

namespace engine {

const char* name_of(Reason reason) { return kReasonNames[static_cast<size_t>(reason)]; }

void count_launch(const plan::Variant& variant) {
  launches()[plan::index_of(variant)].fetch_add(1, std::memory_order_relaxed);
}

void count_engine_copy() { engine_copies.fetch_add(1, std::memory_order_relaxed); }

void count_fallback(Reason reason) {
  if (!is_counted) fallbacks[static_cast<size_t>(reason)].fetch_add(1, std::memory_order_relaxed);
}

Counted::Counted(Reason reason) : was_counted_(is_counted) {
  count_fallback(reason);
  is_counted = true;
}
Counted::~Counted() { is_counted = was_counted_; }

Fallback::Fallback(Reason reason) : counted_(reason), was_active_(std::exchange(in_fallback, true)) {}
Fallback::~Fallback() { in_fallback = was_active_; }
bool Fallback::is_active() { return in_fallback; }

}  // namespace engine

Stats stats() {
  Stats stats;
  const auto add = [&](const char* name, uint64_t count) {
    if (count != 0) stats.kernels[name] = count;
    stats.launches += count;
  };
  for (const plan::Variant& variant : plan::all_variants()) add(variant.name, launches()[plan::index_of(variant)]);
  add("gemscopy_copy_engine", engine_copies);
  for (size_t i = 0; i < fallbacks.size(); ++i) {
    if (const uint64_t count = fallbacks[i].load()) stats.fallbacks[kReasonNames[i]] = count;
  }
  return stats;
}

}  // namespace gemscopy
