#include "launch/gpu.h"

#include <array>

namespace gemscopy::launch {
namespace {

constexpr int kOldestDriver = 12010;  // the first to take over 4 KiB of kernel arguments
constexpr int kMostGpus = 128;        // torch's device index is a signed byte

// An 8.x cubin runs on later 8.x GPUs. From 9.0 up Triton's cubins fit one GPU only.
const ImageSet* images_for(int arch) {
  const ImageSet* best = nullptr;
  for (const ImageSet& set : image_sets()) {
    const bool runs =
        set.is_ptx ? best == nullptr && arch >= set.arch : set.arch == arch || (set.arch < arch && arch < 90);
    if (runs) best = &set;
  }
  return best;
}

// A fresh thread has no context, and another thread's may be that of a different GPU.
class ContextScope {
 public:
  ContextScope(const Driver& driver, void* context) : driver_(driver) {
    void* current = nullptr;
    driver.get_context(&current);
    if (current == context) return;
    if (const auto result = driver.push_context(context); result != Driver::kSuccess) {
      throw std::runtime_error("gemscopy: cannot enter the GPU's context: " + driver.describe(result));
    }
    pushed_ = true;
  }
  ContextScope(const ContextScope&) = delete;
  ~ContextScope() {
    void* popped = nullptr;
    if (pushed_) driver_.pop_context(&popped);
  }

 private:
  const Driver& driver_;
  bool pushed_ = false;
};

}  // namespace

Gpu& Gpu::at(int ordinal) {
  // Never freed: other threads, and destructors at exit, may still launch.
  static std::array<std::atomic<Gpu*>, kMostGpus> gpus;
  static std::mutex opening;
  std::atomic<Gpu*>& slot = gpus.at(ordinal);
  if (Gpu* gpu = slot.load(std::memory_order_acquire)) return *gpu;
  const std::lock_guard lock(opening);
  if (slot.load() == nullptr) slot.store(new Gpu(ordinal), std::memory_order_release);
  return *slot.load();
}

Gpu::Gpu(int ordinal) : functions_(plan::all_variants().size()), status_(open(ordinal)) {}

Status Gpu::open(int ordinal) {
  int version = 0, device = 0, major = 0, minor = 0;
  if (driver_ == nullptr || driver_->get_version(&version) != Driver::kSuccess) return Status::kNoDriver;
  if (version < kOldestDriver) return Status::kDriverTooOld;
  if (driver_->get_device(&device, ordinal) != Driver::kSuccess ||
      driver_->get_attribute(&major, Driver::kCapabilityMajor, device) != Driver::kSuccess ||
      driver_->get_attribute(&minor, Driver::kCapabilityMinor, device) != Driver::kSuccess) {
    return Status::kNoDriver;
  }
  images_ = images_for(10 * major + minor);
  if (images_ == nullptr) return Status::kNoCode;
  return driver_->retain_primary_context(&context_, device) == Driver::kSuccess ? Status::kReady : Status::kNoDriver;
}

void* Gpu::load(const plan::Variant& variant) {
  const std::lock_guard lock(loading_);
  const size_t index = plan::index_of(variant);
  void* function = functions_[index].load();
  if (function != nullptr) return function;
  // A graph capture forbids calls that allocate, unless the thread says that they are not part of it.
  int capture_mode = Driver::kRelaxedCapture;
  driver_->exchange_capture_mode(&capture_mode);
  void* module = nullptr;
  auto result = driver_->load_module(&module, images_->images[index].bytes);
  if (result == Driver::kSuccess) result = driver_->get_function(&function, module, variant.name);
  driver_->exchange_capture_mode(&capture_mode);
  if (result != Driver::kSuccess) {
    throw LoadError(std::string("gemscopy: cannot load ") + variant.name + ": " + driver_->describe(result));
  }
  functions_[index].store(function, std::memory_order_release);
  return function;
}

void Gpu::launch(const plan::Launch& launch, void* stream) {
  const ContextScope scope(*driver_, context_);
  const size_t index = plan::index_of(launch.variant);
  void* function = functions_[index].load(std::memory_order_acquire);
  if (function == nullptr) function = load(launch.variant);
  size_t bytes = launch.arguments.size_bytes();
  void* const kBufferPointer = reinterpret_cast<void*>(1);
  void* const kBufferSize = reinterpret_cast<void*>(2);
  void* extra[] = {kBufferPointer, const_cast<uint32_t*>(launch.arguments.data()), kBufferSize, &bytes, nullptr};
  const auto result = driver_->launch(function, launch.programs, 1, 1, launch.variant.threads, 1, 1,
                                      images_->images[index].shared_bytes, stream, nullptr, extra);
  if (result != Driver::kSuccess) {
    throw std::runtime_error(std::string("gemscopy: cannot launch ") + launch.variant.name + ": " +
                             driver_->describe(result));
  }
}

}  // namespace gemscopy::launch
