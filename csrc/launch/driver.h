// The few CUDA driver calls that we need, found at run time so that nothing links to CUDA.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace gemscopy::launch {

struct Driver {
  using Result = int;
  using Handle = void*;
  static constexpr Result kSuccess = 0, kInvalidValue = 1, kEccUncorrectable = 214, kNotReady = 600,
                          kIllegalAddress = 700;
  static constexpr int kOldest = 12010;  // the first version to take over 4 KiB of kernel arguments
  static constexpr int kSmCount = 16, kCacheBytes = 38, kCapabilityMajor = 75, kCapabilityMinor = 76;
  static constexpr int kIntegrated = 18, kMemoryKilohertz = 36, kMemoryBusBits = 37, kUsesHostPageTables = 100;
  static constexpr uintptr_t kPerThreadStream = 2, kArgumentBuffer = 1, kArgumentBytes = 2;
  static constexpr int kRelaxedCapture = 2, kEagerLoading = 1, kEventWithoutTiming = 2;
  static constexpr int kMemoryType = 2, kDeviceAddress = 3, kIsManaged = 8, kRangeStart = 11, kRangeBytes = 12,
                       kAccess = 16;
  static constexpr int kHostMemory = 1, kUnifiedMemory = 4, kReadOnly = 1;

  // CUDA_MEMCPY2D, between addresses whose kind the driver finds out.
  struct PitchedCopy {
    struct Side {
      int64_t x = 0, y = 0;
      int memory_type = kUnifiedMemory;
      void* host = nullptr;
      uint64_t address;
      Handle array = nullptr;
      int64_t pitch;
    };

    Side src, dst;
    int64_t row_bytes, rows;
  };

  // CUmemcpyAttributes.
  struct BatchAttributes {
    int source_order = 1;  // the stream's
    int location_hints[4] = {};
    unsigned flags = 1;  // overlap with compute, so take no SM
  };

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
  Result (*get_pointer_attributes)(unsigned count, int* attributes, void** values, uint64_t address);
  Result (*get_pointer_attribute)(void* value, int attribute, uint64_t address);
  Result (*get_capture_status)(Handle stream, int* status);
  Result (*query_stream)(Handle stream);
  Result (*copy_flat)(uint64_t dst, uint64_t src, size_t bytes, Handle stream);
  Result (*copy_pitched)(const PitchedCopy* copy, Handle stream);
  // Null before CUDA 13.
  Result (*copy_batch)(const uint64_t* dsts, const uint64_t* srcs, const size_t* sizes, size_t count,
                       const BatchAttributes* attributes, const size_t* first_copies, size_t kinds, Handle stream);
  Result (*create_event)(Handle* event, unsigned flags);
  Result (*record_event)(Handle event, Handle stream);
  Result (*query_event)(Handle event);
  Result (*wait_for_event)(Handle event);
  Result (*make_stream_wait)(Handle stream, Handle event, unsigned flags);
  Result (*destroy_event)(Handle event);
};

// The initialised driver, or null if there is none. One that is too old has only `init` and `get_version`.
const Driver* driver_in(const std::string& library = "libcuda.so.1");
bool is_at_least(const Driver& driver, int version);

// A graph capture, in any thread, forbids calls that allocate or wait, unless the thread says that they are not part of
// it.
class RelaxedCapture {
 public:
  explicit RelaxedCapture(const Driver& driver) : driver_(driver) { driver_.exchange_capture_mode(&mode_); }
  RelaxedCapture(const RelaxedCapture&) = delete;
  ~RelaxedCapture() { driver_.exchange_capture_mode(&mode_); }

 private:
  const Driver& driver_;
  int mode_ = Driver::kRelaxedCapture;
};

struct DriverError : std::runtime_error {
  // `task` completes "cannot ...".
  DriverError(const Driver& driver, const std::string& task, Driver::Result code);

  // Whether some kernel, most likely an earlier one, has left the context unusable.
  bool is_fatal() const { return code / 100 == Driver::kIllegalAddress / 100 || code == Driver::kEccUncorrectable; }

  Driver::Result code;
};

}  // namespace gemscopy::launch
