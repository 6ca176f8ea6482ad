#include "engine/link.h"

namespace gemscopy::engine {

auto Link::in_context(const auto& call) const {
  try {
    const launch::Gpu::Scope scope(*gpu_, runtime_.is_threads_own);
    return call(gpu_->driver());
  } catch (const launch::DriverError& error) {
    raise_as_torch(error, gpu_->ordinal(), runtime_);
  }
}

launch::HostMemory Link::host_memory_at(uint64_t address) const {
  return in_context([&](const launch::Driver& driver) { return launch::host_memory_at(driver, address); });
}

bool Link::is_capturing() const {
  return in_context([&](const launch::Driver& driver) { return launch::is_capturing(driver, stream()); });
}

bool Link::would_wait_longer(int64_t bytes, const plan::Thresholds& tuned) const {
  return bytes <= tuned.waiting_upload_bytes && in_context([&](const launch::Driver& driver) {
           const launch::RelaxedCapture relaxed(driver);
           return driver.query_stream(stream()) == launch::Driver::kNotReady;
         });
}

bool Link::queue(const layout::EngineCopy& copy) const {
  const bool is_queued = in_context([&](const auto& driver) { return queue_engine_copy(driver, copy, stream()); });
  if (is_queued) count_engine_copy();
  return is_queued;
}

launch::Mark Link::mark() const {
  return in_context([&](const launch::Driver& driver) { return launch::Mark(driver, stream()); });
}

void Link::wait_for(const launch::Mark& mark) const {
  in_context([&](const launch::Driver&) { mark.wait(); });
}

Staging::Lease Link::lease_staging() {
  return staging_.lease(stream(), [&](size_t bytes) -> c10::DataPtr {
    try {
      c10::DataPtr memory = runtime_.allocate_pinned(gpu_->ordinal(), bytes);
      const auto address = reinterpret_cast<uint64_t>(memory.get());
      return host_memory_at(address).end >= address + bytes ? std::move(memory) : c10::DataPtr();
    } catch (const c10::Error&) {
      return {};
    }
  });
}

// torch's pinned allocator looks after its own blocks. Any other is held here, until a later copy finds it unused.
void Link::keep(c10::ArrayRef<c10::Storage> storages) {
  std::vector<c10::Storage> foreign;
  for (const c10::Storage& storage : storages) {
    if (!runtime_.record_pinned_use(gpu_->ordinal(), storage.data_ptr())) foreign.push_back(storage);
  }
  if (foreign.empty()) return;
  Kept kept{mark(), std::move(foreign)};
  const std::lock_guard lock(keeping_);
  kept_.push_back(std::move(kept));
}

void Link::release_kept() {
  std::list<Kept> unused;  // freed after the lock, since a storage's deleter may take the GIL
  const std::lock_guard lock(keeping_);
  while (!kept_.empty() && kept_.front().until.is_passed()) unused.splice(unused.end(), kept_, kept_.begin());
}

}  // namespace gemscopy::engine
