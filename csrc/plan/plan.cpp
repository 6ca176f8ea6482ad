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

Plan::Plan() {
  entries_.reserve(kInlineEntries);
  words_.reserve(kInlineWords);
}

Plan& Plan::operator=(const Plan& other) {
  entries_ = other.entries_;
  words_ = other.words_;
  return *this;
}

Launch Plan::operator[](size_t i) const {
  const auto& [variant, programs, first_word] = entries_[i];
  return {*variant, programs, std::span(words_).subspan(first_word, block_words(*variant))};
}

void Plan::drop_back() {
  words_.resize(entries_.back().first_word);
  entries_.pop_back();
}

arg::Words Plan::append(Family family, const Variant& variant, int64_t programs) {
  if (variant.family != family) throw std::logic_error(std::string("gemscopy: wrong arguments for ") + variant.name);
  const size_t first_word = words_.size();
  entries_.push_back({&variant, static_cast<uint32_t>(programs), first_word});
  words_.resize(first_word + block_words(variant));
  return std::span(words_).subspan(first_word, variant.argument_bytes / sizeof(uint32_t));
}

}  // namespace gemscopy::plan
