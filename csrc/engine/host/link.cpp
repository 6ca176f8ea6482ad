#include "engine/host/link.h"

#include <c10/util/ScopeExit.h>

namespace gemscopy::engine {

auto Link::in_context(const auto& call) const {
  try {
    const launch::Gpu::Scope scope(*gpu_, runtime_.is_threads_own);
    return call(gpu_->driver());
  } catch (const launch::DriverError& error) {
    raise_as_torch(error, gpu_->ordinal(), runtime_);
  }
}

launch::HostMemory Link::host_memory_at(uint64_t address, bool is_written) const {
  return in_context([&](const launch::Driver& driver) { return launch::host_memory_at(driver, address, is_written); });
}

bool Link::is_capturing() const {
  return in_context([&](const launch::Driver& driver) { return launch::is_capturing(driver, stream()); });
}

bool Link::would_wait_longer(int64_t bytes, const plan::LinkThresholds& tuned) const {
  return bytes <= tuned.waiting_upload_bytes && in_context([&](const launch::Driver& driver) {
           const launch::RelaxedCapture relaxed(driver);
           return driver.query_stream(stream()) == launch::Driver::kNotReady;
         });
}

void Link::run(bool non_blocking, c10::function_ref<void()> copy) const {
  const launch::RelaxedCapture relaxed(gpu_->driver());
  if (!non_blocking) synchronize();
  try {
    copy();
  } catch (...) {
    wait();
    throw;
  }
  if (!non_blocking) wait();
}

c10::DataPtr Link::allocate_staging() const {
  try {
    return runtime_.allocate_pinned(gpu_->ordinal(), launch::Pipeline::kStagingBytes);
  } catch (const c10::Error&) {
    return {};
  }
}

void Link::with_staging(c10::function_ref<void(uint64_t address)> use) const {
  const auto give_back = c10::make_scope_exit([&] { --stagings_; });
  const c10::DataPtr staging = ++stagings_ <= kMostStagings ? allocate_staging() : c10::DataPtr();
  const auto address = reinterpret_cast<uint64_t>(staging.get());
  if (!staging || host_memory_at(address, true).end < address + launch::Pipeline::kStagingBytes)
    throw Declined{Reason::kNoStaging};
  try {
    use(address);
  } catch (...) {
    wait();  // chunks may still be travelling
    throw;
  }
}

bool Link::queue(const layout::DmaCopy& copy) const {
  const bool is_queued = in_context([&](const auto& driver) { return queue_dma_copy(driver, copy, stream()); });
  count_dma_copies(is_queued);
  return is_queued;
}

void Link::queue(const layout::FlatCopies& copies) const {
  count_dma_copies(
      in_context([&](const launch::Driver& driver) { return queue_flat_copies(driver, copies, stream()); }));
}

void Link::run(const launch::Pipeline& pipeline, const layout::HostDeviceCopy& copy) const {
  in_context([&](const launch::Driver& driver) { pipeline.run(copy, driver, stream()); });
}

void Link::wait() const {
  in_context([&](const launch::Driver& driver) { launch::Event(driver, stream()).wait(); });
}

bool is_capturing(c10::Device device) {
  const Executor& executor = executor_of(device);
  return executor.link && executor.link->is_capturing();
}

void wait_as_aten_does(c10::Device device) {
  const Executor& executor = executor_of(device);
  if (executor.link && !executor.link->is_capturing()) executor.link->synchronize();
}

}  // namespace gemscopy::engine
