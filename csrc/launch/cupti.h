// What the GPU's clock needs of CUPTI's header.
#pragma once

#include <cstdint>

namespace gemscopy::launch {

inline constexpr int kMemcpy = 1, kMemset = 2, kKernel = 10, kActivityKinds[] = {kMemcpy, kMemset, kKernel};
inline constexpr int kHostToDevice = 1, kDeviceToHost = 2;
inline constexpr int kForcedFlush = 1;

// How the records of those three kinds begin, in every version.
struct Activity {
  int kind;
  uint8_t direction;  // of a memcpy
  uint8_t unused[11];
  uint64_t start, end;
};

struct KernelActivity {
  Activity activity;
  uint8_t unused[72];
  const char* name;
};

}  // namespace gemscopy::launch
