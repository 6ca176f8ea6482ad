// The driver's part in copies between the host and a GPU. All of it needs a context of that GPU to be current.
#pragma once

#include <memory>
#include <vector>

#include "launch/driver.h"
#include "layout/crossing.h"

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
bool queue_engine_copy(const Driver& driver, const layout::EngineCopy& copy, void* stream);

// Flat copies for the copy engine, in any order.
struct FlatCopies {
  std::vector<uint64_t> dsts, srcs;
  std::vector<size_t> sizes;

  // One for each row.
  void add(const layout::EngineCopy& copy);
  // Returns how many calls of the driver that took.
  int64_t queue(const Driver& driver, void* stream) const;
};

// A point in a stream. Once made, it needs no current context.
class Mark {
 public:
  Mark(const Driver& driver, void* stream);

  bool is_passed() const;
  void wait() const;
  // Later work of the other stream waits for it.
  void hold_back(void* stream) const;

 private:
  const Driver* driver_;
  std::shared_ptr<void> event_;
};

}  // namespace gemscopy::launch
