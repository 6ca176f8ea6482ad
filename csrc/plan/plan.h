// A plan is all that a job does on the GPU: its launches in order, and the temporaries between them.
#pragma once

#include <functional>
#include <memory_resource>
#include <string>
#include <vector>

#include "plan/variants.h"

namespace gemscopy::plan {

struct Tuning;

struct Launch {
  const Variant& variant;
  uint32_t programs;
  std::span<const uint32_t> arguments;  // the whole parameter block, valid while the plan lives
};

class Plan {
 public:
  // Gives the address of so many bytes of the GPU's memory, which must last until the plan has been launched.
  using Allocator = std::function<uint64_t(int64_t bytes)>;
  static constexpr uint64_t kNowhere = uint64_t{1} << 62;  // an address for a plan that will not run

  // Without an allocator, it can only be looked at. Only a plan that `is_explained` keeps notes.
  explicit Plan(const Tuning& tuning, Allocator allocate = {}, bool is_explained = false);
  Plan(const Plan&) = delete;

  // By the job's rules, unless the tuning forces a choice that is possible. See Note [Jobs].
  template <class Job>
  void add(const Job& job);
  template <class Arguments>
  void add(const Variant& variant, int64_t programs, const Arguments& arguments) {
    pack(arguments, variant.fields, append(Arguments::kFamily, variant, programs));
  }
  uint64_t add_temporary(int64_t bytes);
  // Adds a line to the explanation, which `write` puts into a stream.
  void note(const auto& write) {
    if (is_explained_) [[unlikely]]
      add_note(write);
  }

  size_t size() const { return entries_.size(); }
  Launch operator[](size_t i) const;
  Launch back() const { return (*this)[size() - 1]; }
  void drop_back() { entries_.pop_back(); }
  // Keeps the launches and notes that `add` makes only if it gives true.
  bool try_to(const auto& add) {
    const size_t launches = size(), notes = notes_.size();
    if (add()) return true;
    entries_.resize(launches);
    notes_.resize(notes);
    return false;
  }
  // Forgets the launches, once they have been queued.
  void clear();

  // The name of the first job that was added, and whether any has taken a forced choice.
  const char* job() const { return job_; }
  bool is_forced() const { return is_forced_; }
  // A line for each job, temporary and launch. It holds no address, so equal texts mean plans that do the same.
  std::string explain(bool with_arguments) const;

 private:
  struct Entry {
    const Variant* variant;
    uint32_t programs;
    const uint32_t* block;
  };

  struct Note {
    size_t launches;  // before it
    std::string text;
  };

  // Serves a few launches, so that a small call allocates nothing on the heap.
  static constexpr size_t kInlineEntries = 8, kInlineWords = 1536;

  arg::Words append(Family family, const Variant& variant, int64_t programs);
  void add_note(const std::function<void(std::ostream&)>& write);

  const Tuning& tuning_;
  const Allocator allocate_;
  const bool is_explained_;
  bool is_forced_ = false;
  const char* job_ = nullptr;
  std::vector<Note> notes_;
  alignas(Entry) std::byte buffer_[kInlineEntries * sizeof(Entry) + kInlineWords * sizeof(uint32_t)];
  std::pmr::monotonic_buffer_resource memory_{buffer_, sizeof(buffer_), std::pmr::new_delete_resource()};
  std::pmr::vector<Entry> entries_{&memory_};
};

// For explanations: the sizes and the strides, outermost first.
std::ostream& operator<<(std::ostream& text, const Dims& dims);
std::ostream& operator<<(std::ostream& text, const Copy& copy);
std::ostream& operator<<(std::ostream& text, const Lockstep& views);

}  // namespace gemscopy::plan
