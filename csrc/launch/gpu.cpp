#include "launch/gpu.h"

#include <cmath>
#include <map>
#include <mutex>

namespace gemscopy::launch {
namespace {

std::mutex loading;

// A cubin runs on the later GPUs of its major version, but NVIDIA does not promise that to or from a Jetson.
bool runs_on(const ImageSet& set, int arch) {
  const auto is_jetson = [](int one) { return one == 87 || one == 88 || one == 101 || one == 110; };
  if (set.is_ptx || set.arch >= arch) return set.arch <= arch;
  return set.arch / 10 == arch / 10 && !is_jetson(arch) && !is_jetson(set.arch);
}

// GPUs share their libraries, since an eager driver loads a new one on all of them. Needs the lock.
Driver::Result find_kernel(const Driver& driver, const Image& image, const char* name, Driver::Handle* kernel) {
  static auto& libraries = *new std::map<std::pair<const Driver*, const Image*>, Driver::Handle>();
  Driver::Handle& library = libraries[{&driver, &image}];
  if (library == nullptr) {
    Driver::Handle loaded = nullptr;
    const auto result = driver.load_library(&loaded, image.bytes, nullptr, nullptr, 0, nullptr, nullptr, 0);
    if (result != Driver::kSuccess) return result;
    library = loaded;
  }
  return driver.get_kernel(kernel, library, name);
}

}  // namespace

Gpu::Gpu(const Driver* driver, int ordinal)
    : driver_(driver), ordinal_(ordinal), slots_(plan::all_variants().size()), status_(open()) {}

Status Gpu::open() {
  if (driver_ == nullptr) return Status::kNoDriver;
  if (!is_at_least(*driver_, Driver::kOldest)) return Status::kDriverTooOld;
  int major = 0, minor = 0, sm_count = 0, cache_bytes = 0, loading_mode = 0, is_integrated = 0, shares_pages = 0;
  const auto read = [&](int& value, int attribute) {
    return driver_->get_attribute(&value, attribute, device_) == Driver::kSuccess;
  };
  const bool is_known = driver_->get_device(&device_, ordinal_) == Driver::kSuccess &&
                        read(major, Driver::kCapabilityMajor) && read(minor, Driver::kCapabilityMinor) &&
                        read(sm_count, Driver::kSmCount) && read(cache_bytes, Driver::kCacheBytes) &&
                        read(is_integrated, Driver::kIntegrated) && read(shares_pages, Driver::kUsesHostPageTables) &&
                        driver_->get_loading_mode(&loading_mode) == Driver::kSuccess;
  if (!is_known) return Status::kNoDriver;
  facts_ = {.arch = 10 * major + minor, .sm_count = sm_count, .cache_bytes = cache_bytes};
  if (int kilohertz = 0, bits = 0; read(kilohertz, Driver::kMemoryKilohertz) && read(bits, Driver::kMemoryBusBits))
    facts_.bandwidth = std::round(2e-6 * kilohertz * bits / 8);  // two transfers in each cycle
  loads_eagerly_ = loading_mode == Driver::kEagerLoading;
  reads_pageable_memory_ = is_integrated || shares_pages;
  Status status = Status::kNoCode;
  for (const ImageSet& set : image_sets()) {
    if (!runs_on(set, facts_.arch)) continue;
    status = Status::kDriverTooOld;
    if (!is_at_least(*driver_, set.oldest_driver)) continue;
    images_ = &set;
    facts_.has_vector_atomics = set.arch >= 90;
    return Status::kReady;
  }
  return status;
}

// Retained only when needed: a program that keeps to a context of its own does not pay for this one.
Driver::Handle Gpu::primary_context() {
  Driver::Handle context = primary_context_.load(std::memory_order_acquire);
  if (context != nullptr) return context;
  const auto result = driver_->retain_primary_context(&context, device_);
  if (result != Driver::kSuccess) throw DriverError(*driver_, "get the GPU's context", result);
  primary_context_.store(context, std::memory_order_release);
  return context;
}

Gpu::Scope::Scope(Gpu& gpu, bool (*is_threads_own)(int ordinal)) : driver_(*gpu.driver_) {
  if (int device = 0; driver_.get_context_device(&device) == Driver::kSuccess && device == gpu.device_) return;
  Driver::Handle current = nullptr;
  driver_.get_context(&current);
  has_pushed_ = current != nullptr || !is_threads_own(gpu.ordinal_);
  const auto result = (has_pushed_ ? driver_.push_context : driver_.set_context)(gpu.primary_context());
  if (result != Driver::kSuccess) throw DriverError(driver_, "enter the GPU's context", result);
}

Gpu::Scope::~Scope() {
  Driver::Handle popped = nullptr;
  if (has_pushed_) driver_.pop_context(&popped);
}

void Gpu::try_once_to_load(const plan::Variant& variant) {
  const size_t index = plan::index_of(variant);
  Slot& slot = slots_[index];
  if (slot.kernel.load() != nullptr || slot.failure != Driver::kSuccess) return;
  const RelaxedCapture relaxed(*driver_);
  Driver::Handle kernel = nullptr, function = nullptr;
  slot.failure = find_kernel(*driver_, images_->images[index], variant.name, &kernel);
  // A lazy driver looks at the image only now.
  if (slot.failure == Driver::kSuccess) slot.failure = driver_->get_function(&function, kernel);
  if (slot.failure == Driver::kSuccess) slot.kernel.store(kernel, std::memory_order_release);
}

Driver::Handle Gpu::load(const plan::Variant& variant) {
  const Slot& slot = slots_[plan::index_of(variant)];
  if (const Driver::Handle kernel = slot.kernel.load(std::memory_order_acquire)) return kernel;
  const std::lock_guard lock(loading);
  const bool loads_all = loads_eagerly_ || !images_->is_ptx;  // see Note [Loading]
  for (const plan::Variant& one : loads_all ? plan::all_variants() : std::span(&variant, 1)) try_once_to_load(one);
  has_loaded_all_ = loads_all;
  has_every_kernel_ = std::ranges::all_of(slots_, [](const Slot& one) { return one.kernel != nullptr; });
  if (slot.failure != Driver::kSuccess) throw LoadError(*driver_, std::string("load ") + variant.name, slot.failure);
  return slot.kernel.load();
}

void Gpu::launch(const plan::Launch& launch, void* stream) {
  size_t bytes = launch.arguments.size_bytes();
  void* extra[] = {reinterpret_cast<void*>(Driver::kArgumentBuffer), const_cast<uint32_t*>(launch.arguments.data()),
                   reinterpret_cast<void*>(Driver::kArgumentBytes), &bytes, nullptr};
  const auto result =
      driver_->launch(load(launch.variant), launch.programs, 1, 1, launch.variant.threads, 1, 1,
                      images_->images[plan::index_of(launch.variant)].shared_bytes, stream, nullptr, extra);
  if (result != Driver::kSuccess) throw DriverError(*driver_, std::string("launch ") + launch.variant.name, result);
}

void Gpu::load(const plan::Plan& plan, bool (*is_threads_own)(int ordinal)) {
  for (size_t i = 0; i < plan.size(); ++i) {
    if (slots_[plan::index_of(plan[i].variant)].kernel != nullptr) continue;
    const Scope scope(*this, is_threads_own);
    load(plan[i].variant);
  }
}

void Gpu::launch(const plan::Plan& plan, void* stream, bool (*is_threads_own)(int ordinal)) {
  const Scope scope(*this, is_threads_own);
  for (size_t i = 0; i < plan.size(); ++i) launch(plan[i], stream);
}

}  // namespace gemscopy::launch
