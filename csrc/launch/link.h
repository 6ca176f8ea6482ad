// The driver's part in copies between the host and a GPU. All of it needs a context of that GPU to be current.
#pragma once

#include <memory>

#include "launch/driver.h"
#include "layout/host_device_copy.h"

namespace gemscopy::launch {

// What the driver knows of the memory at an address of the host.
struct HostMemory {
  bool is_pageable = true;
  // The pinned range around the address that the GPU may use as asked, at the host's own addresses. It may be empty.
  uint64_t begin = 0, end = 0;

  bool holds(const layout::View& view) const { return view.address >= begin && view.address + view.extent() <= end; }
};

HostMemory host_memory_at(const Driver& driver, uint64_t address, bool is_written);

bool is_capturing(const Driver& driver, void* stream);

// Queues the copy. False if the driver refuses its arguments.
bool queue_dma_copy(const Driver& driver, const layout::DmaCopy& copy, void* stream);

// Returns how many calls of the driver that took.
int64_t queue_flat_copies(const Driver& driver, const layout::FlatCopies& copies, void* stream);

// A point in a stream. Once made, it needs no current context.
class Event {
 public:
  Event(const Driver& driver, void* stream);

  bool is_passed() const;
  void wait() const;
  // Later work of the other stream waits for it.
  void hold_back(void* stream) const;

 private:
  const Driver* driver_;
  std::shared_ptr<void> event_;
};

}  // namespace gemscopy::launch
