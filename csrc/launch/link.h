// The driver's part in copies between the host and a GPU. All of it needs a context of that GPU to be current.
#pragma once

#include <memory>

#include "launch/driver.h"
#include "layout/crossing.h"

namespace gemscopy::launch {

// What the driver knows of the memory at an address of the host.
struct HostMemory {
  bool is_pageable = true;
  // The pinned range around the address that the GPU can reach at the host's own addresses. It may be empty.
  uint64_t begin = 0, end = 0;
  bool is_writable = true;

  bool holds(const layout::View& view, bool is_written) const {
    return view.address >= begin && view.address + view.extent() <= end && (is_writable || !is_written);
  }
};

HostMemory host_memory_at(const Driver& driver, uint64_t address);

bool is_capturing(const Driver& driver, void* stream);

// Queues the copy. False if the driver refuses its arguments.
bool queue_engine_copy(const Driver& driver, const layout::EngineCopy& copy, void* stream);

// A point in a stream. Once made, it needs no current context.
class Mark {
 public:
  Mark(const Driver& driver, void* stream);

  // Also if the context is broken or gone, since then nothing runs any more.
  bool is_passed() const;
  void wait() const;

 private:
  const Driver* driver_;
  std::shared_ptr<void> event_;
};

}  // namespace gemscopy::launch
