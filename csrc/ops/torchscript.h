#pragma once

namespace gemscopy::ops {

// Call this before the ops are defined.
void register_torchscript_overloads();

}  // namespace gemscopy::ops
