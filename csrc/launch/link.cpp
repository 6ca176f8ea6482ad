#include "launch/link.h"

namespace gemscopy::launch {
namespace {

constexpr char kCopying[] = "copy between the host and the GPU", kWaiting[] = "wait for a copy";

void require(const Driver& driver, Driver::Result result, const char* task) {
  if (result != Driver::kSuccess) throw DriverError(driver, task, result);
}

}  // namespace

HostMemory host_memory_at(const Driver& driver, uint64_t address, bool is_written) {
  int attributes[] = {Driver::kMemoryType, Driver::kDeviceAddress, Driver::kRangeStart, Driver::kRangeBytes,
                      Driver::kIsManaged};
  uint64_t type = 0, device_address = 0, begin = 0, bytes = 0, is_managed = 0, access = 0;
  void* values[] = {&type, &device_address, &begin, &bytes, &is_managed};
  const auto result = driver.get_pointer_attributes(std::size(attributes), attributes, values, address);
  if (result == Driver::kSuccess && type == 0) return {};
  if (result != Driver::kSuccess || type != Driver::kHostMemory || is_managed || device_address != address)
    return {.is_pageable = false};
  // Only the call for one attribute is documented to know this one.
  if (is_written && (driver.get_pointer_attribute(&access, Driver::kAccess, address) != Driver::kSuccess ||
                     access == Driver::kReadOnly))
    return {.is_pageable = false};
  return {.is_pageable = false, .begin = begin, .end = begin + bytes};
}

// The default stream gives an error while a stream that it waits for is capturing.
bool is_capturing(const Driver& driver, void* stream) {
  int status = 0;
  return driver.get_capture_status(stream, &status) != Driver::kSuccess || status != 0;
}

bool queue_dma_copy(const Driver& driver, const layout::DmaCopy& copy, void* stream) {
  const Driver::PitchedCopy pitched{.src = {.address = copy.src, .pitch = copy.rows.src},
                                    .dst = {.address = copy.dst, .pitch = copy.rows.dst},
                                    .row_bytes = copy.row_bytes,
                                    .rows = copy.rows.size};
  const auto result = copy.rows.size == 1 ? driver.copy_flat(copy.dst, copy.src, copy.row_bytes, stream)
                                          : driver.copy_pitched(&pitched, stream);
  if (result == Driver::kInvalidValue) return false;
  require(driver, result, kCopying);
  return true;
}

int64_t queue_flat_copies(const Driver& driver, const layout::FlatCopies& copies, void* stream) {
  const auto& [dsts, srcs, sizes] = copies;
  constexpr size_t kBatch = 64;  // the engine starts only once the driver has prepared a whole batch
  size_t done = 0;
  int64_t calls = 0;
  if (driver.copy_batch != nullptr) {
    // The default stream takes no batch, so the thread's own stands in for it.
    void* const queue = stream != nullptr ? stream : reinterpret_cast<void*>(Driver::kPerThreadStream);
    if (queue != stream) Event(driver, stream).hold_back(queue);
    const Driver::BatchAttributes attributes;
    for (size_t count, first = 0; (count = std::min(kBatch, sizes.size() - done)) != 0; done += count, ++calls) {
      if (driver.copy_batch(&dsts[done], &srcs[done], &sizes[done], count, &attributes, &first, 1, queue)) break;
    }
    if (queue != stream) Event(driver, queue).hold_back(stream);
  }
  for (; done < sizes.size(); ++done, ++calls)
    require(driver, driver.copy_flat(dsts[done], srcs[done], sizes[done], stream), kCopying);
  return calls;
}

Event::Event(const Driver& driver, void* stream) : driver_(&driver) {
  Driver::Handle event = nullptr;
  require(driver, driver.create_event(&event, Driver::kEventWithoutTiming), "make an event");
  event_.reset(event, driver.destroy_event);
  require(driver, driver.record_event(event, stream), "record an event");
}

bool Event::is_passed() const {
  const RelaxedCapture relaxed(*driver_);
  const auto result = driver_->query_event(event_.get());
  if (result != Driver::kNotReady) require(*driver_, result, kWaiting);
  return result == Driver::kSuccess;
}

void Event::wait() const {
  const RelaxedCapture relaxed(*driver_);
  require(*driver_, driver_->wait_for_event(event_.get()), kWaiting);
}

void Event::hold_back(void* stream) const {
  require(*driver_, driver_->make_stream_wait(stream, event_.get(), 0), kWaiting);
}

}  // namespace gemscopy::launch
