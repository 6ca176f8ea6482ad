// A libcuda.so.1 that runs nothing. Environment variables make it fail, and it logs what it is asked to do.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace {

constexpr int kInvalidContext = 201;

int setting(const char* name, int otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::atoi(value) : otherwise;
}

const bool logs = setting("STAND_IN_LOG", 0);
const int launch_error = setting("STAND_IN_LAUNCH_ERROR", 0);

// A context is its device's ordinal plus one. A module or function is the context that it was loaded in.
thread_local std::vector<intptr_t> contexts;
intptr_t current() { return contexts.empty() ? 0 : contexts.back(); }

}  // namespace

extern "C" {

int cuInit(unsigned) { return setting("STAND_IN_INIT_ERROR", 0); }

int cuDriverGetVersion(int* version) {
  *version = setting("STAND_IN_VERSION", 13000);
  return 0;
}

int cuGetErrorString(int, const char** text) {
  *text = "the stand-in refuses";
  return 0;
}

int cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return 0;
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  const int arch = setting(device == 0 ? "STAND_IN_ARCH_0" : "STAND_IN_ARCH_1", 90);
  *value = attribute == 75 ? arch / 10 : arch % 10;
  return 0;
}

int cuDevicePrimaryCtxRetain(intptr_t* context, int device) {
  *context = device + 1;
  return 0;
}

int cuCtxGetCurrent(intptr_t* context) {
  *context = current();
  return 0;
}

int cuCtxPushCurrent_v2(intptr_t context) {
  contexts.push_back(context);
  return 0;
}

int cuCtxPopCurrent_v2(intptr_t* context) {
  *context = current();
  contexts.pop_back();
  return 0;
}

int cuThreadExchangeStreamCaptureMode(int*) { return 0; }

int cuModuleLoadData(intptr_t* module, const char* image) {
  *module = current();
  if (logs) std::printf("load %s on %ld\n", std::strncmp(image, "\177ELF", 4) == 0 ? "cubin" : "ptx", current() - 1);
  std::fflush(stdout);
  return current() == 0 ? kInvalidContext : setting("STAND_IN_LOAD_ERROR", 0);
}

int cuModuleGetFunction(intptr_t* function, intptr_t module, const char*) {
  *function = module;
  return 0;
}

int cuLaunchKernel(intptr_t function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void*,
                   void**, void**) {
  if (logs) {
    std::printf("launch on %ld\n", current() - 1);
    std::fflush(stdout);
  }
  return function == current() ? launch_error : kInvalidContext;
}
}
