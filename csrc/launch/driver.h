// The few CUDA driver calls that we need, found at run time so that nothing links to CUDA.
#pragma once

#include <stdexcept>
#include <string>

namespace gemscopy::launch {

struct Driver {
  using Result = int;
  using Handle = void*;
  static constexpr Result kSuccess = 0;
  static constexpr int kSmCount = 16, kCacheBytes = 38, kCapabilityMajor = 75, kCapabilityMinor = 76;
  static constexpr int kRelaxedCapture = 2, kEagerLoading = 1;

  Result (*init)(unsigned flags);
  Result (*get_version)(int* version);
  Result (*get_error_string)(Result result, const char** text);
  Result (*get_device)(int* device, int ordinal);
  Result (*get_attribute)(int* value, int attribute, int device);
  Result (*retain_primary_context)(Handle* context, int device);
  Result (*get_context)(Handle* context);
  Result (*get_context_device)(int* device);
  Result (*set_context)(Handle context);
  Result (*push_context)(Handle context);
  Result (*pop_context)(Handle* context);
  Result (*exchange_capture_mode)(int* mode);
  Result (*get_loading_mode)(int* mode);
  Result (*load_library)(Handle* library, const void* image, void* jit_options, void* jit_values, unsigned jit_count,
                         void* options, void* values, unsigned count);
  Result (*get_kernel)(Handle* kernel, Handle library, const char* name);
  Result (*get_function)(Handle* function, Handle kernel);
  Result (*launch)(Handle kernel, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x, unsigned block_y,
                   unsigned block_z, unsigned shared_bytes, Handle stream, void** parameters, void** extra);
};

// The initialised driver, or null if there is none. One that is too old has only `init` and `get_version`.
const Driver* driver();
bool is_new_enough(const Driver& driver);

struct DriverError : std::runtime_error {
  // `task` completes "cannot ...".
  DriverError(const std::string& task, Driver::Result code);

  // Whether some kernel, most likely an earlier one, has left the context unusable.
  bool is_fatal() const { return code / 100 == 7 || code == 214; }

  Driver::Result code;
};

}  // namespace gemscopy::launch
