#include "launch/driver.h"

#include <dlfcn.h>

#include <map>
#include <mutex>
#include <optional>

namespace gemscopy::launch {
namespace {

std::optional<Driver> open_driver(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return std::nullopt;
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    return function != nullptr;
  };
  Driver found{};
  if (!find(found.init, "cuInit") || !find(found.get_version, "cuDriverGetVersion")) return std::nullopt;
  if (found.init(0) != Driver::kSuccess) return std::nullopt;
  if (!is_at_least(found, Driver::kOldest)) return found;
  const bool complete =
      find(found.get_error_string, "cuGetErrorString") && find(found.get_device, "cuDeviceGet") &&
      find(found.get_attribute, "cuDeviceGetAttribute") &&
      find(found.retain_primary_context, "cuDevicePrimaryCtxRetain") && find(found.get_context, "cuCtxGetCurrent") &&
      find(found.get_context_device, "cuCtxGetDevice") && find(found.set_context, "cuCtxSetCurrent") &&
      find(found.push_context, "cuCtxPushCurrent_v2") && find(found.pop_context, "cuCtxPopCurrent_v2") &&
      find(found.exchange_capture_mode, "cuThreadExchangeStreamCaptureMode") &&
      find(found.get_loading_mode, "cuModuleGetLoadingMode") && find(found.load_library, "cuLibraryLoadData") &&
      find(found.get_kernel, "cuLibraryGetKernel") && find(found.get_function, "cuKernelGetFunction") &&
      find(found.launch, "cuLaunchKernel") && find(found.get_pointer_attributes, "cuPointerGetAttributes") &&
      find(found.get_capture_status, "cuStreamIsCapturing") && find(found.query_stream, "cuStreamQuery") &&
      find(found.copy_flat, "cuMemcpyAsync") && find(found.copy_pitched, "cuMemcpy2DAsync_v2") &&
      find(found.create_event, "cuEventCreate") && find(found.record_event, "cuEventRecord") &&
      find(found.query_event, "cuEventQuery") && find(found.wait_for_event, "cuEventSynchronize") &&
      find(found.destroy_event, "cuEventDestroy_v2") && find(found.make_stream_wait, "cuStreamWaitEvent") &&
      find(found.get_pointer_attribute, "cuPointerGetAttribute");
  find(found.copy_batch, "cuMemcpyBatchAsync_v2");
  return complete ? std::optional(found) : std::nullopt;
}

std::string describe(const Driver& driver, Driver::Result code) {
  const char* text = nullptr;
  driver.get_error_string(code, &text);
  return std::string(text != nullptr ? text : "unknown error") + " (CUDA error " + std::to_string(code) + ")";
}

}  // namespace

const Driver* driver_in(const std::string& library) {
  static auto& opened = *new std::map<std::string, std::optional<Driver>>();  // outlives destructors that copy
  static std::mutex opening;
  const std::lock_guard lock(opening);
  if (!opened.contains(library)) opened[library] = open_driver(library);
  return opened[library] ? &*opened[library] : nullptr;
}

bool is_at_least(const Driver& driver, int version) {
  int own = 0;
  return driver.get_version(&own) == Driver::kSuccess && own >= version;
}

DriverError::DriverError(const Driver& driver, const std::string& task, Driver::Result code)
    : std::runtime_error("gemscopy: cannot " + task + ": " + describe(driver, code)), code(code) {}

}  // namespace gemscopy::launch
