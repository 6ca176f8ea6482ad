// The remap job: a new tensor, each of whose elements is a source's or a constant, by a rule for each dimension.
#pragma once

#include "plan/reason.h"
#include "plan/remap/families.h"

namespace gemscopy::plan {

// A remap with constant edges, seen as a copy into a part of a new buffer.
struct Inset {
  uint64_t begin;
  int64_t bytes;
  uint64_t backdrop;  // a buffer whose bytes go around the copy, or 0 for the constant
  Copy place;         // the copy's destination, as a fill
  Copy copy;
};

struct RemapJob {
  View dst, src;
  std::span<const Rule> rules;
  Pattern constant;
  const Remap* remap;  // the normal form. An inset may have none
  const Inset* inset = nullptr;
  // Those of a dense copy of the source, where aten's kernel makes one, and so may we.
  std::span<const int64_t> temporary_strides = {};
  bool must_read_well = false;  // or aten's kernel is the faster

  Obstacle obstacle(const RemapThresholds& tuned) const;

  static constexpr char kName[] = "remap";
  using Thresholds = RemapThresholds;
  static std::span<const Choice<RemapJob>> choices();
  void add_best(const Thresholds& tuned, Plan& plan) const;
  void describe(std::ostream& text) const;
};

}  // namespace gemscopy::plan
