#include "engine/machine.h"

#include <c10/core/impl/DeviceGuardImplInterface.h>

#include <mutex>

#include "engine/dtypes.h"
#include "launch/gpu.h"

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
};

Machine idle_machine(Reason reason) { return {reason, {}, torch_saturates_e4m3(), nullptr}; }

}  // namespace

Obstacle Machine::run(const plan::Plan& plan) const {
  if (plan.size() == 0) return std::nullopt;
  if (const Obstacle failure = launch(plan)) return failure;
  for (size_t i = 0; i < plan.size(); ++i) count_launch(plan[i].variant);
  return std::nullopt;
}

Machine machine_on_gpu(int ordinal, Runtime runtime) {
  const auto gpu = std::make_shared<launch::Gpu>(ordinal);
  switch (gpu->status()) {
    case launch::Status::kNoDriver:
      return idle_machine(Reason::kNoDriver);
    case launch::Status::kDriverTooOld:
      return idle_machine(Reason::kDriverTooOld);
    case launch::Status::kNoCode:
      return idle_machine(Reason::kNoCode);
    case launch::Status::kReady:
      break;
  }
  const auto launch = [=](const plan::Plan& plan) -> Obstacle {
    try {
      gpu->run(plan, runtime.current_stream(ordinal), runtime.is_threads_own);
      return std::nullopt;
    } catch (const launch::DriverError& error) {
      if (error.is_fatal()) runtime.raise_if_broken(ordinal);
      if (dynamic_cast<const launch::LoadError*>(&error) == nullptr) {
        throw c10::AcceleratorError({__func__, __FILE__, __LINE__}, error.code, error.what());
      }
      TORCH_WARN_ONCE(error.what(), ". Falling back to aten.");
      return Reason::kLoadFailed;
    }
  };
  return {std::nullopt, plan::thresholds_for(gpu->facts()), torch_saturates_e4m3(), launch};
}

// Machines are never freed: other threads, and destructors at exit, may still launch.
const Machine& real_machine_of(c10::Device device) {
  static const Machine* const not_a_gpu = new Machine(idle_machine(Reason::kNotCuda));
  static std::array<std::atomic<const Machine*>, kMostGpus> gpus;
  static std::mutex opening;
  if (!device.is_cuda()) return *not_a_gpu;
  std::atomic<const Machine*>& slot = gpus.at(device.index());
  if (const Machine* machine = slot.load(std::memory_order_acquire)) return *machine;
  const std::lock_guard lock(opening);
  if (slot.load() == nullptr) {
    slot.store(new Machine(machine_on_gpu(device.index(), kTorch)), std::memory_order_release);
  }
  return *slot.load();
}

const Machine& (*machine_of)(c10::Device device) = real_machine_of;

}  // namespace gemscopy::engine
