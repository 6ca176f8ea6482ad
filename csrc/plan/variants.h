// The compiled kernel variants. The table is generated from aot_kernels/compiler/variants.py, which documents the
// fields.
#pragma once

#include <cstdint>
#include <limits>
#include <span>

#include "kernel_arguments.h"

namespace gemscopy::plan {

struct Variant {
  const char* name;
  Family family;
  int src_width, dst_width;
  bool casts;
  int vec, rank, block, block_b, threads, sides, argument_bytes;
  std::span<const Field> fields;
};

constexpr int variant_key(Family family, int src_width, int dst_width) {
  return static_cast<int>(family) << 16 | src_width << 8 | dst_width;
}

std::span<const Variant> all_variants();
std::span<const Variant> variants_of(Family family, int src_width, int dst_width);

inline size_t index_of(const Variant& variant) { return &variant - all_variants().data(); }

inline constexpr int64_t kUnfit = std::numeric_limits<int64_t>::max();

// The cheapest of the candidates that cast, or do not, and reach this rank, or null.
template <class Cost>
const Variant* cheapest(std::span<const Variant> candidates, bool casts, int rank, const Cost& cost_of) {
  const Variant* best = nullptr;
  int64_t best_cost = kUnfit;
  for (const Variant& variant : candidates) {
    if (variant.casts != casts || variant.rank < rank) continue;
    if (const int64_t cost = cost_of(variant); cost < best_cost) {
      best = &variant;
      best_cost = cost;
    }
  }
  return best;
}

// The lowest-ranked of the candidates that cast, or do not, and reach this rank; or null.
inline const Variant* shallowest(std::span<const Variant> candidates, bool casts, int rank) {
  return cheapest(candidates, casts, rank, [](const Variant& variant) { return variant.rank; });
}

}  // namespace gemscopy::plan
