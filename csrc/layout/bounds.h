// Overflow-safe checks of sizes that come straight from a caller.
#pragma once

#include <cstdint>
#include <span>

namespace gemscopy::layout {

// What is wrong with a view of a storage, as the end of a sentence, or null.
const char* view_fault(std::span<const int64_t> sizes, std::span<const int64_t> strides, int64_t offset, int64_t width,
                       uint64_t storage_bytes);

// Whether the sizes are not negative and add up to `total`.
bool is_partition(std::span<const int64_t> sizes, int64_t total);

}  // namespace gemscopy::layout
