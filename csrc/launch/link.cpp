#include "launch/link.h"

namespace gemscopy::launch {
namespace {

void require(const Driver& driver, Driver::Result result, const char* task) {
  if (result != Driver::kSuccess) throw DriverError(driver, task, result);
}

}  // namespace

HostMemory host_memory_at(const Driver& driver, uint64_t address) {
  int attributes[] = {Driver::kMemoryType, Driver::kDeviceAddress, Driver::kRangeStart,
                      Driver::kRangeBytes, Driver::kIsManaged,     Driver::kAccess};
  uint64_t type = 0, device_address = 0, begin = 0, bytes = 0, is_managed = 0, access = 0;
  void* values[] = {&type, &device_address, &begin, &bytes, &is_managed, &access};
  const auto result = driver.get_pointer_attributes(std::size(attributes), attributes, values, address);
  if (result == Driver::kSuccess && type == 0) return {};
  if (result != Driver::kSuccess || type != Driver::kHostMemory || is_managed || device_address != address)
    return {.is_pageable = false};
  return {.is_pageable = false, .begin = begin, .end = begin + bytes, .is_writable = access != Driver::kReadOnly};
}

// The default stream gives an error while a stream that it waits for is capturing.
bool is_capturing(const Driver& driver, void* stream) {
  int status = 0;
  return driver.get_capture_status(stream, &status) != Driver::kSuccess || status != 0;
}

bool queue_engine_copy(const Driver& driver, const layout::EngineCopy& copy, void* stream) {
  const Driver::PitchedCopy pitched{.src = {.address = copy.src, .pitch = copy.rows.src},
                                    .dst = {.address = copy.dst, .pitch = copy.rows.dst},
                                    .row_bytes = copy.row_bytes,
                                    .rows = copy.rows.size};
  const auto result = copy.rows.size == 1 ? driver.copy_flat(copy.dst, copy.src, copy.row_bytes, stream)
                                          : driver.copy_pitched(&pitched, stream);
  if (result == Driver::kInvalidValue) return false;
  require(driver, result, "copy between the host and the GPU");
  return true;
}

Mark::Mark(const Driver& driver, void* stream) : driver_(&driver) {
  Driver::Handle event = nullptr;
  require(driver, driver.create_event(&event, Driver::kEventWithoutTiming), "make an event");
  event_.reset(event, driver.destroy_event);
  require(driver, driver.record_event(event, stream), "record an event");
}

bool Mark::is_passed() const {
  const RelaxedCapture relaxed(*driver_);
  return driver_->query_event(event_.get()) != Driver::kNotReady;
}

void Mark::wait() const {
  const RelaxedCapture relaxed(*driver_);
  require(*driver_, driver_->wait_for_event(event_.get()), "wait for a copy");
}

}  // namespace gemscopy::launch
