// The CPU's quickest ways to fill a buffer that it will not read soon.
#pragma once

#include "layout/layout.h"

namespace gemscopy::cpu {

// Whether `copy_rows` can do the copy, and is quick at it.
bool has_long_rows(const layout::Copy& copy);
// Bypassing the caches spares reading the destination, and a GPU is slow to read lines that lie in them.
void copy_rows(const layout::Copy& copy, bool bypasses_caches);

// Whether a range seems not to have its pages yet, by a sample.
bool lacks_pages(uint64_t address, int64_t bytes);
// Maps the range's pages for writing in one call, where each would take a fault. It changes no byte.
void populate(uint64_t address, int64_t bytes);

}  // namespace gemscopy::cpu
