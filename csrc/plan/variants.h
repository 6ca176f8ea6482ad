// The compiled kernel variants. The table is generated from aot_kernels/variants.py, which documents the fields.
#pragma once

#include <cstdint>
#include <limits>
#include <span>

#include "kernel_constants.h"

namespace gemscopy::plan {

struct Variant {
  const char* name;
  Family family;
  int src_width, dst_width;
  bool casts;
  int vec, rank, block, block_b, threads, argument_bytes;
};

constexpr int variant_key(Family family, int src_width, int dst_width) {
  return static_cast<int>(family) << 16 | src_width << 8 | dst_width;
}

std::span<const Variant> all_variants();
std::span<const Variant> variants_of(Family family, int src_width, int dst_width);

inline size_t index_of(const Variant& variant) { return &variant - all_variants().data(); }

inline constexpr int64_t kUnfit = std::numeric_limits<int64_t>::max();

extern "C" __attribute__((visibility("default"))) int gemscopy_knobs[16];  // TUNING
inline int knob(int i, int otherwise) { return gemscopy_knobs[i] ? gemscopy_knobs[i] - 1 : otherwise; }  // TUNING

// The cheapest of the candidates that cast, or do not, and reach this rank, or null.
template <class Cost>
const Variant* cheapest(std::span<const Variant> candidates, bool casts, int rank, const Cost& cost_of) {
  const Variant* best = nullptr;
  int64_t best_cost = kUnfit;
  for (const Variant& variant : candidates) {
    if (knob(0, -1) >= 0 && knob(0, -1) != static_cast<int>(index_of(variant))) continue;  // TUNING
    if (variant.casts != casts || variant.rank < rank) continue;
    if (const int64_t cost = cost_of(variant); cost < best_cost) {
      best = &variant;
      best_cost = cost;
    }
  }
  return best;
}

constexpr int64_t ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }

// About one wave of programs on a large GPU.
inline constexpr int64_t kProgramsToFillGpu = 1024;

// Prefers the largest block that still fills the GPU, or else the smallest.
constexpr int64_t block_cost(const Variant& variant, int64_t count) {
  return count >= kProgramsToFillGpu * variant.block ? -variant.block : variant.block;
}

}  // namespace gemscopy::plan
