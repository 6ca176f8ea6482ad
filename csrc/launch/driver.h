// The few CUDA driver calls that we need, found at run time so that nothing links to CUDA.
#pragma once

#include <string>

namespace gemscopy::launch {

struct Driver {
  using Result = int;
  using Handle = void*;
  static constexpr Result kSuccess = 0;
  static constexpr int kCapabilityMajor = 75, kCapabilityMinor = 76, kRelaxedCapture = 2;

  Result (*init)(unsigned flags);
  Result (*get_version)(int* version);
  Result (*get_error_string)(Result result, const char** text);
  Result (*get_device)(int* device, int ordinal);
  Result (*get_attribute)(int* value, int attribute, int device);
  Result (*retain_primary_context)(Handle* context, int device);
  Result (*get_context)(Handle* context);
  Result (*push_context)(Handle context);
  Result (*pop_context)(Handle* context);
  Result (*exchange_capture_mode)(int* mode);
  Result (*load_module)(Handle* module, const void* image);
  Result (*get_function)(Handle* function, Handle module, const char* name);
  Result (*launch)(Handle function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, Handle stream, void** parameters,
                   void** extra);

  std::string describe(Result result) const;
};

// The initialised driver, or null if there is none.
const Driver* driver();

}  // namespace gemscopy::launch
