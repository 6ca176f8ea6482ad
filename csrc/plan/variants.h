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
  int vec, rank, block, block_b, threads, sides;
  Kind kind;
  int argument_bytes;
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

// Of a family that adds such elements, the variant with the widest vector of at most so many bytes; or null.
inline const Variant* widest_adder(Family family, Element element, int64_t most_bytes, int rank) {
  return cheapest(variants_of(family, element.width, element.width), false, rank, [&](const Variant& one) -> int64_t {
    return one.kind == element.kind && (one.vec == 1 || one.vec * element.width <= most_bytes) ? -one.vec : kUnfit;
  });
}

// The lowest-ranked of the candidates that cast, or do not, and reach this rank; or null.
inline const Variant* shallowest(std::span<const Variant> candidates, bool casts, int rank) {
  return cheapest(candidates, casts, rank, [](const Variant& variant) { return variant.rank; });
}

}  // namespace gemscopy::plan
