#include "plan/plan.h"

#include <sstream>

namespace gemscopy::plan {
namespace {

// The arguments, padded to a pointer, and then the scratch pointers.
size_t block_words(const Variant& variant) { return 2 * (ceil_div(variant.argument_bytes, 8) + kScratchPointers); }

void print_arguments(std::ostream& text, const Launch& launch) {
  for (const auto& [name, offset, size, has_addresses] : launch.variant.fields) {
    for (size_t i = 0; i < size && !has_addresses; ++i)
      (i == 0 ? text << ' ' << name << '=' : text << ',') << static_cast<int32_t>(launch.arguments[offset + i]);
  }
}

void print_list(std::ostream& text, const auto& innermost_first, const auto& number_of) {
  text << '[';
  for (auto at = innermost_first.end(); at-- != innermost_first.begin();)
    text << std::invoke(number_of, *at) << (at != innermost_first.begin() ? ", " : "");
  text << ']';
}

}  // namespace

Plan::Plan(const Tuning& tuning, Allocator allocate, bool is_explained)
    : tuning_(tuning), allocate_(std::move(allocate)), is_explained_(is_explained) {
  entries_.reserve(kInlineEntries);
}

uint64_t Plan::add_temporary(int64_t bytes) {
  note([&](std::ostream& text) { text << "temporary: " << bytes << " bytes"; });
  return allocate_ ? allocate_(bytes) : kNowhere;
}

void Plan::clear() {
  entries_ = decltype(entries_)(&memory_);
  memory_.release();
  entries_.reserve(kInlineEntries);
}

void Plan::add_note(const std::function<void(std::ostream&)>& write) {
  std::ostringstream text;
  write(text);
  notes_.push_back({size(), text.str()});
}

std::string Plan::explain(bool with_arguments) const {
  std::ostringstream text;
  auto note = notes_.begin();
  for (size_t i = 0; i <= size(); ++i) {
    for (; note != notes_.end() && note->launches <= i; ++note) text << note->text << '\n';
    if (i == size()) break;
    const Launch launch = (*this)[i];
    text << "launch: " << launch.variant.name << ", " << launch.programs << " program"
         << (launch.programs > 1 ? "s" : "");
    if (with_arguments) print_arguments(text << ':', launch);
    text << '\n';
  }
  return text.str().substr(0, text.view().size() - 1);
}

Launch Plan::operator[](size_t i) const {
  const auto& [variant, programs, block] = entries_[i];
  return {*variant, programs, {block, block_words(*variant)}};
}

arg::Words Plan::append(Family family, const Variant& variant, int64_t programs) {
  if (variant.family != family) throw std::logic_error(std::string("gemscopy: wrong arguments for ") + variant.name);
  const size_t words = block_words(variant);
  auto* block = static_cast<uint32_t*>(memory_.allocate(words * sizeof(uint32_t), alignof(uint64_t)));
  std::fill_n(block, words, 0);
  entries_.push_back({&variant, static_cast<uint32_t>(programs), block});
  return {block, variant.argument_bytes / sizeof(uint32_t)};
}

std::ostream& operator<<(std::ostream& text, const Dims& dims) {
  print_list(text << "sizes ", dims, &Dim::size);
  print_list(text << ", dst byte strides ", dims, &Dim::dst);
  print_list(text << ", src byte strides ", dims, &Dim::src);
  return text;
}

std::ostream& operator<<(std::ostream& text, const Copy& copy) {
  if (copy.is_raw()) return text << copy.dst_width << "-byte words, " << copy.dims;
  return text << "a cast from " << copy.src_width << " to " << copy.dst_width << " bytes, " << copy.dims;
}

std::ostream& operator<<(std::ostream& text, const Lockstep& views) {
  print_list(text << "sizes ", views.axes(), &Lockstep::Axis::size);
  text << ", byte strides";
  for (int side = 0; side < Lockstep::kMostSides; ++side) {
    if (views.addresses[side] != 0)
      print_list(text << ' ', views.axes(), [&](const Lockstep::Axis& axis) { return axis.strides[side]; });
  }
  return text;
}

}  // namespace gemscopy::plan
