#include "engine/runtime/stats.h"

#include <gemscopy/gemscopy.h>

#include <array>
#include <mutex>
#include <ranges>
#include <utility>

namespace gemscopy {
namespace {

using engine::Counter;

constexpr std::array kReasonNames{
    "not_cuda",       "cross_device", "tensor_kind", "conj_or_neg", "dtype",      "misaligned", "no_driver",
    "driver_too_old", "no_code",      "load_failed", "compiler",    "vmap",       "invalid",    "foreign_memory",
    "torch_version",  "layout",       "not_faster",  "overlap",     "mask_index", "max_mode",   "deterministic",
    "graph_capture",  "no_staging",   "too_small",   "would_wait",  "excluded",   "no_memory",
};
static_assert(kReasonNames.size() == static_cast<size_t>(engine::Reason::kCount));

std::array<Counter, kReasonNames.size()> fallbacks;
Counter dma_copies;
thread_local bool is_counted = false, is_by_aten = false, is_uncounted = false;
thread_local engine::Obstacle last_fallback;

Counter* launches() {
  static Counter* const counters = new Counter[plan::all_variants().size()]();  // outlives destructors that copy
  return counters;
}

std::mutex naming_ops;
auto& calls = *new std::map<std::string, Counter>();

void add(Counter& counter, int64_t count) {
  if (!is_uncounted) counter.fetch_add(count, std::memory_order_relaxed);
}

}  // namespace

namespace engine {

const char* name_of(Reason reason) { return kReasonNames[static_cast<size_t>(reason)]; }

void count_launch(const plan::Variant& variant) { add(launches()[plan::index_of(variant)], 1); }

void count_dma_copies(int64_t count) { add(dma_copies, count); }

void count_fallback(Reason reason) {
  if (is_counted) return;
  add(fallbacks[static_cast<size_t>(reason)], 1);
  last_fallback = reason;
}

Obstacle take_last_fallback() { return std::exchange(last_fallback, std::nullopt); }

Counter& calls_of(const std::string& op) {
  const std::lock_guard lock(naming_ops);
  return calls[op];
}

void count_call(Counter& calls, int change) { add(calls, change); }

Uncounted::Uncounted() : was_active_(std::exchange(is_uncounted, true)) {}
Uncounted::~Uncounted() { is_uncounted = was_active_; }
bool Uncounted::is_active() { return is_uncounted; }

Counted::Counted(Reason reason) : was_counted_(is_counted) {
  count_fallback(reason);
  is_counted = true;
}
Counted::~Counted() { is_counted = was_counted_; }

ByAten::ByAten() : was_active_(std::exchange(is_by_aten, true)) {}
ByAten::~ByAten() { is_by_aten = was_active_; }
bool ByAten::is_active() { return is_by_aten || (is_counted && Counted::keeps_nested_calls); }

}  // namespace engine

Stats stats() {
  Stats stats;
  const auto add = [&](const char* name, uint64_t count) {
    if (count != 0) stats.kernels[name] = count;
    stats.launches += count;
  };
  for (const plan::Variant& variant : plan::all_variants()) add(variant.name, launches()[plan::index_of(variant)]);
  add("gemscopy_copy_engine", dma_copies);
  for (size_t i = 0; i < fallbacks.size(); ++i) {
    if (const uint64_t count = fallbacks[i].load()) stats.fallbacks[kReasonNames[i]] = count;
  }
  return stats;
}

std::map<std::string, uint64_t> calls_by_op() {
  const std::lock_guard lock(naming_ops);
  std::map<std::string, uint64_t> counts;
  for (const auto& [op, counter] : calls) {
    if (const uint64_t count = counter.load()) counts[op] = count;
  }
  return counts;
}

void reset_stats() {
  const std::lock_guard lock(naming_ops);
  std::ranges::fill(std::span(launches(), plan::all_variants().size()), 0);
  std::ranges::fill(fallbacks, 0);
  std::ranges::fill(std::views::values(calls), 0);
  dma_copies = 0;
}

}  // namespace gemscopy
