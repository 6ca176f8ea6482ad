// How data should cross the link between the host and a GPU. The numbers are in thresholds.h.
#pragma once

#include "layout/crossing.h"
#include "plan/thresholds.h"

namespace gemscopy::plan {

using layout::Crossing;

// The thresholds for kernels that read or write pinned memory.
Thresholds over_link(const Thresholds& tuned);

// Who carries the bytes between pinned memory and the GPU. The copy engine holds no SM, so it comes first.
enum class Carrier { kEngine, kEngineAndTemporary, kKernels };

Carrier best_carrier(const Crossing& pinned, bool may_take_temporary, const Thresholds& tuned);

// Whether the GPU would write such short runs that the CPU should scatter them.
bool scatters_on_host(const Crossing& pinned, const Thresholds& tuned);

// How a copy through pinned chunks is cut up, and how many threads it can use.
int64_t chunk_bytes_for(int64_t staged_bytes, const Thresholds& tuned);
int64_t threads_for(int64_t host_bytes, bool only_copies_rows, const Thresholds& tuned);

}  // namespace gemscopy::plan
