#include "engine/runtime/executor.h"

#include <ATen/core/CachingHostAllocator.h>
#include <ATen/detail/CUDAHooksInterface.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/util/env.h>

#include <fstream>
#include <mutex>

#include "engine/host/link.h"
#include "engine/tensors/dtypes.h"
#include "plan/tuning_file.h"

namespace gemscopy::engine {
namespace {

constexpr int kMostGpus = 128;  // torch's device index is a signed byte

const c10::impl::DeviceGuardImplInterface* cuda() { return c10::impl::getDeviceGuardImpl(c10::kCUDA); }
c10::Stream stream_of(int ordinal) { return cuda()->getStream({c10::kCUDA, static_cast<c10::DeviceIndex>(ordinal)}); }

constexpr Runtime kTorch{
    .current_stream = [](int ordinal) { return stream_of(ordinal).native_handle(); },
    .is_threads_own = [](int ordinal) { return ordinal == cuda()->getDevice().index(); },
    // Any call into a broken context fails, so this one raises in torch's own words.
    .raise_if_broken = [](int ordinal) { cuda()->queryStream(stream_of(ordinal)); },
    .synchronize = [](int ordinal) { cuda()->synchronizeStream(stream_of(ordinal)); },
    .allocate_pinned =
        [](int ordinal, size_t bytes) {
          const c10::DeviceGuard guard(stream_of(ordinal).device());
          return at::getHostAllocator(c10::kCUDA)->allocate(bytes);
        },
    .record_pinned_use =
        [](int ordinal, const c10::DataPtr& block) {
          at::getHostAllocator(c10::kCUDA)->record_event(block.get(), block.get_context(), stream_of(ordinal));
        },
};

plan::Tuning with_users_tuning(plan::Tuning tuning) {
  const std::string path = c10::utils::get_env("GEMSCOPY_TUNING").value_or("");
  if (path.empty()) return tuning;
  std::ifstream file(path);
  if (const auto why = plan::read_tuning(file, tuning))
    TORCH_WARN("gemscopy: ignoring GEMSCOPY_TUNING=", path, ": ", *why);
  return tuning;
}

Executor idle_executor(Reason reason) { return {reason, {}, torch_saturates_e4m3(), {}, {}, nullptr, {}}; }

}  // namespace

void Executor::prepare(const plan::Plan& plan) const {
  if (observer) observer(plan);
  if (!is_dry_run) load(plan);
}

void Executor::launch_and_count(const plan::Plan& plan) const {
  if (plan.size() == 0 || is_dry_run) return;
  launch(plan);
  for (size_t i = 0; i < plan.size(); ++i) count_launch(plan[i].variant);
}

void raise_as_torch(const launch::DriverError& error, int ordinal, const Runtime& runtime) {
  if (error.is_fatal()) runtime.raise_if_broken(ordinal);
  throw c10::AcceleratorError({__func__, __FILE__, __LINE__}, error.code, error.what());
}

Executor executor_on_gpu(const launch::Driver* driver, int ordinal, Runtime runtime) {
  const auto gpu = std::make_shared<launch::Gpu>(driver, ordinal);
  switch (gpu->status()) {
    case launch::Status::kNoDriver:
      return idle_executor(Reason::kNoDriver);
    case launch::Status::kDriverTooOld:
      return idle_executor(Reason::kDriverTooOld);
    case launch::Status::kNoCode:
      return idle_executor(Reason::kNoCode);
    case launch::Status::kReady:
      break;
  }
  const auto load = [=](const plan::Plan& plan) {
    try {
      gpu->load(plan, runtime.is_threads_own);
    } catch (const launch::LoadError& error) {
      if (error.is_fatal()) runtime.raise_if_broken(ordinal);
      TORCH_WARN_ONCE(error.what(), ". Falling back to aten.");
      throw Declined{Reason::kLoadFailed};
    } catch (const launch::DriverError& error) {
      raise_as_torch(error, ordinal, runtime);
    }
  };
  const auto launch = [=](const plan::Plan& plan) {
    try {
      gpu->launch(plan, runtime.current_stream(ordinal), runtime.is_threads_own);
    } catch (const launch::DriverError& error) {
      raise_as_torch(error, ordinal, runtime);
    }
  };
  return {std::nullopt,
          with_users_tuning(plan::tuning_for(gpu->facts())),
          torch_saturates_e4m3(),
          load,
          launch,
          std::make_shared<Link>(gpu, runtime),
          {}};
}

// Executors are never freed: other threads, and destructors at exit, may still launch.
const Executor& real_executor_of(c10::Device device) {
  static const Executor* const not_a_gpu = new Executor(idle_executor(Reason::kNotCuda));
  static std::array<std::atomic<const Executor*>, kMostGpus> gpus;
  static std::mutex opening;
  if (!device.is_cuda()) return *not_a_gpu;
  std::atomic<const Executor*>& slot = gpus.at(device.index());
  if (const Executor* executor = slot.load(std::memory_order_acquire)) return *executor;
  const std::lock_guard lock(opening);
  // A ROCm build of torch calls its GPUs "cuda" too, perhaps beside an NVIDIA driver.
  if (at::detail::getCUDAHooks().hasROCM()) slot.store(not_a_gpu);
  if (slot.load() == nullptr) {
    slot.store(new Executor(executor_on_gpu(launch::driver_in(), device.index(), kTorch)), std::memory_order_release);
  }
  return *slot.load();
}

const Executor& (*executor_of)(c10::Device device) = real_executor_of;
bool (*is_on_host)(const at::Tensor& tensor) = [](const at::Tensor& tensor) { return tensor.is_cpu(); };

}  // namespace gemscopy::engine
