// The masked job, for tensors: each element from one of two sources, by a mask.
#pragma once

#include "engine/jobs/source.h"

namespace gemscopy::engine {

// The tensors broadcast to the non-empty `dst`, and are on its device, which has no obstacle. A source has its dtype,
// and is `dst` itself or shares no byte with it.
void run_where(const at::Tensor& dst, const at::Tensor& mask, const Source& if_set, const Source& if_clear);

}  // namespace gemscopy::engine
