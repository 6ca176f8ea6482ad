// A plan is a job's launches, in order. It is a plain value: the launcher runs it, and `explain` prints it.
#pragma once

#include <memory_resource>
#include <string>
#include <vector>

#include "plan/variants.h"

namespace gemscopy::plan {

struct Launch {
  const Variant& variant;
  uint32_t programs;
  std::span<const uint32_t> arguments;  // the whole parameter block, valid while the plan lives
};

// The variant, the grid, and each argument by name.
std::string describe(const Launch& launch);

class Plan {
 public:
  Plan();
  Plan(const Plan& other);
  Plan& operator=(const Plan&) = delete;
  bool operator==(const Plan& other) const;

  size_t size() const { return entries_.size(); }
  Launch operator[](size_t i) const;
  Launch back() const { return (*this)[size() - 1]; }

  template <class Arguments>
  void add(const Variant& variant, int64_t programs, const Arguments& arguments) {
    pack(arguments, variant.fields, append(Arguments::kFamily, variant, programs));
  }
  void drop_back() { entries_.pop_back(); }

 private:
  struct Entry {
    const Variant* variant;
    uint32_t programs;
    const uint32_t* block;
  };

  // Serves a few launches, so that a small call allocates nothing on the heap.
  static constexpr size_t kInlineEntries = 8, kInlineWords = 1536;

  arg::Words append(Family family, const Variant& variant, int64_t programs);

  alignas(Entry) std::byte buffer_[kInlineEntries * sizeof(Entry) + kInlineWords * sizeof(uint32_t)];
  std::pmr::monotonic_buffer_resource memory_{buffer_, sizeof(buffer_), std::pmr::new_delete_resource()};
  std::pmr::vector<Entry> entries_{&memory_};
};

}  // namespace gemscopy::plan
