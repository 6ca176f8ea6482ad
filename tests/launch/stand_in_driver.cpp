// A libcuda.so.1 with no GPU behind it. Environment variables make it fail, and it logs what it is asked to do.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

int queue_kernel(const char* name, unsigned programs, void* stream, std::string block);
extern "C" void stand_in_finish();

int setting(const char* name, int otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::atoi(value) : otherwise;
}

namespace {

constexpr int kInvalidContext = 201;

std::map<const char*, const char*> kernel_names;

// A context's last digit is its device's ordinal plus one. A primary context has no other digit.
thread_local std::vector<intptr_t> contexts;
intptr_t current() { return contexts.empty() ? 0 : contexts.back(); }

void log(const char* action) {
  if (!setting("STAND_IN_LOGS", 1)) return;
  std::printf("%s in context %ld\n", action, current());
  std::fflush(stdout);
}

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
  if (attribute == 16) *value = setting("STAND_IN_SMS", 132);
  if (attribute == 18) *value = setting("STAND_IN_INTEGRATED", 0);
  if (attribute == 100) *value = setting("STAND_IN_SHARES_PAGE_TABLES", 0);
  if (attribute == 36) *value = setting("STAND_IN_MEMORY_KILOHERTZ", 2619000);
  if (attribute == 37) *value = setting("STAND_IN_MEMORY_BUS_BITS", 5120);
  if (attribute == 38) *value = setting("STAND_IN_CACHE_BYTES", 50 << 20);
  if (attribute == 75) *value = arch / 10;
  if (attribute == 76) *value = arch % 10;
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

int cuCtxGetDevice(int* device) {
  *device = current() % 10 - 1;
  return current() == 0 ? kInvalidContext : 0;
}

int cuCtxSetCurrent(intptr_t context) {
  (contexts.empty() ? contexts.emplace_back() : contexts.back()) = context;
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

int cuModuleGetLoadingMode(int* mode) {
  *mode = setting("STAND_IN_LOADING_MODE", 2);
  return 0;
}

// A library and its kernel are their image.
int cuLibraryLoadData(const char** library, const char* image, void*, void*, unsigned, void*, void*, unsigned) {
  *library = image;
  log("read a library");
  return 0;
}

int cuLibraryGetKernel(const char** kernel, const char* library, const char* name) {
  kernel_names[library] = name;
  *kernel = library;
  return 0;
}

int cuKernelGetFunction(const char** function, const char* kernel) {
  *function = kernel;
  stand_in_finish();  // as the real one, it waits for all streams
  log(std::strncmp(kernel, "\177ELF", 4) == 0 ? "load cubin" : "load ptx");
  if (current() == 0) return kInvalidContext;
  const char* good = std::getenv("STAND_IN_GOOD_KERNEL");
  return good != nullptr && std::strcmp(good, kernel_names[kernel]) == 0 ? 0 : setting("STAND_IN_LOAD_ERROR", 0);
}

int cuLaunchKernel(const char* kernel, unsigned programs, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
                   void* stream, void**, void** extra) {
  log("launch");
  if (const int error = current() == 0 ? kInvalidContext : setting("STAND_IN_LAUNCH_ERROR", 0)) return error;
  return queue_kernel(kernel_names[kernel], programs, stream,
                      {static_cast<char*>(extra[1]), *static_cast<size_t*>(extra[3])});
}
}
