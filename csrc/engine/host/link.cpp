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

c10::DataPtr Link::allocate_staging(size_t bytes) const {
  c10::DataPtr staging;
  try {
    staging = runtime_.allocate_pinned(gpu_->ordinal(), bytes);
  } catch (const c10::Error&) {
    throw Declined{Reason::kNoStaging};
  }
  const auto address = reinterpret_cast<uint64_t>(staging.get());
  if (host_memory_at(address, true).end < address + bytes) throw Declined{Reason::kNoStaging};
  return staging;
}

void Link::with_staging(c10::function_ref<void(uint64_t address)> use) const {
  const auto give_back = c10::make_scope_exit([&] { --stagings_; });
  if (++stagings_ > kMostStagings) throw Declined{Reason::kNoStaging};
  const c10::DataPtr staging = allocate_staging(launch::Pipeline::kStagingBytes);
  try {
    use(reinterpret_cast<uint64_t>(staging.get()));
  } catch (...) {
    wait();  // chunks may still be travelling
    throw;
  }
}

void Link::fetch(std::span<int64_t> numbers, c10::function_ref<void(uint64_t)> launch) const {
  const launch::RelaxedCapture relaxed(gpu_->driver());
  const c10::DataPtr staging = allocate_staging(numbers.size_bytes());
  try {
    launch(reinterpret_cast<uint64_t>(staging.get()));
    synchronize();
  } catch (...) {
    wait();  // torch's sync debug mode raises before it waits, and a kernel would write memory that has been freed
    throw;
  }
  std::memcpy(numbers.data(), staging.get(), numbers.size_bytes());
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

int64_t fetch_sum(c10::Device device, int64_t count, c10::function_ref<void(uint64_t)> launch) {
  std::vector<int64_t> numbers(count);
  if (const auto& link = executor_of(device).link) {
    link->fetch(numbers, launch);
  } else {  // the interpreter's kernels run on the CPU
    launch(reinterpret_cast<uint64_t>(numbers.data()));
  }
  int64_t sum = 0;
  for (const int64_t number : numbers) {
    if (number < 0 || __builtin_add_overflow(sum, number, &sum)) return -1;
  }
  return sum;
}

}  // namespace gemscopy::engine
