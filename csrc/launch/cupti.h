// What the GPU's clock needs of CUPTI's header.
#pragma once

#include <cstdint>

namespace gemscopy::launch {

inline constexpr int kActivityKinds[] = {1, 2, 10};  // memcpy, memset and kernel
inline constexpr int kForcedFlush = 1;

// How the records of those three kinds begin, in every version.
struct Activity {
  int kind;
  uint32_t unused[3];
  uint64_t start, end;
};

}  // namespace gemscopy::launch
