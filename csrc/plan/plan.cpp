#include "plan/plan.h"

#include <sstream>

namespace gemscopy::plan {
namespace {

// The arguments, padded to a pointer, and then the scratch pointers.
size_t block_words(const Variant& variant) { return 2 * (ceil_div(variant.argument_bytes, 8) + kScratchPointers); }

}  // namespace

std::string describe(const Launch& launch) {
  std::ostringstream text;
  text << launch.variant.name << " programs=" << launch.programs;
  for (const Field& field : launch.variant.fields) {
    text << ' ' << field.name;
    for (size_t i = 0; i < field.size; ++i) {
      text << (i == 0 ? '=' : ',') << static_cast<int32_t>(launch.arguments[field.offset + i]);
    }
  }
  return text.str();
}

Plan::Plan() { entries_.reserve(kInlineEntries); }

Plan::Plan(const Plan& other) : Plan() {
  for (const auto& [variant, programs, block] : other.entries_) {
    const arg::Words words = append(variant->family, *variant, programs);
    std::copy_n(block, words.size(), words.begin());
  }
}

bool Plan::operator==(const Plan& other) const {
  return std::ranges::equal(entries_, other.entries_, [](const Entry& a, const Entry& b) {
    return a.variant == b.variant && a.programs == b.programs &&
           std::equal(a.block, a.block + block_words(*a.variant), b.block);
  });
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

}  // namespace gemscopy::plan
