#include "launch/driver.h"

#include <dlfcn.h>

#include <optional>

namespace gemscopy::launch {
namespace {

std::optional<Driver> open_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return std::nullopt;
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    return function != nullptr;
  };
  Driver found{};
  const bool complete = find(found.init, "cuInit") && find(found.get_version, "cuDriverGetVersion") &&
                        find(found.get_error_string, "cuGetErrorString") && find(found.get_device, "cuDeviceGet") &&
                        find(found.get_attribute, "cuDeviceGetAttribute") &&
                        find(found.retain_primary_context, "cuDevicePrimaryCtxRetain") &&
                        find(found.get_context, "cuCtxGetCurrent") && find(found.push_context, "cuCtxPushCurrent_v2") &&
                        find(found.pop_context, "cuCtxPopCurrent_v2") &&
                        find(found.exchange_capture_mode, "cuThreadExchangeStreamCaptureMode") &&
                        find(found.load_module, "cuModuleLoadData") &&
                        find(found.get_function, "cuModuleGetFunction") && find(found.launch, "cuLaunchKernel");
  if (!complete || found.init(0) != Driver::kSuccess) return std::nullopt;
  return found;
}

}  // namespace

std::string Driver::describe(Result result) const {
  const char* text = nullptr;
  get_error_string(result, &text);
  return std::string(text != nullptr ? text : "unknown error") + " (CUDA error " + std::to_string(result) + ")";
}

const Driver* driver() {
  static const std::optional<Driver> opened = open_driver();
  return opened ? &*opened : nullptr;
}

}  // namespace gemscopy::launch
