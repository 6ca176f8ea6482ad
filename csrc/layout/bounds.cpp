#include "layout/bounds.h"

#include <algorithm>

namespace gemscopy::layout {

const char* view_fault(std::span<const int64_t> sizes, std::span<const int64_t> strides, int64_t offset, int64_t width,
                       uint64_t storage_bytes) {
  const auto is_negative = [](int64_t value) { return value < 0; };
  if (sizes.size() != strides.size()) return "need as many strides as sizes";
  if (offset < 0 || std::ranges::any_of(sizes, is_negative) || std::ranges::any_of(strides, is_negative)) {
    return "must not be negative";
  }
  if (std::ranges::find(sizes, 0) != sizes.end()) return nullptr;
  int64_t bytes = width, end = 0;
  bool overflow = __builtin_add_overflow(offset, 1, &end);
  for (size_t i = 0; i < sizes.size(); ++i) {
    int64_t span = 0;
    overflow = overflow || __builtin_mul_overflow(bytes, sizes[i], &bytes) ||
               __builtin_mul_overflow(sizes[i] - 1, strides[i], &span) || __builtin_add_overflow(end, span, &end);
  }
  if (overflow || __builtin_mul_overflow(end, width, &end)) return "overflow 64 bits";
  return static_cast<uint64_t>(end) <= storage_bytes ? nullptr : "are out of bounds for storage";
}

bool is_partition(std::span<const int64_t> sizes, int64_t total) {
  for (const int64_t size : sizes) {
    if (size < 0 || size > total) return false;
    total -= size;
  }
  return total == 0;
}

}  // namespace gemscopy::layout
