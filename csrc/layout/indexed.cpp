#include "layout/indexed.h"

namespace gemscopy::layout {
namespace {

using Axis = Lockstep::Axis;

// About how far the destination moves with each step. In a table, that is a step of the densest key that changes.
int64_t dst_step(const Indexed& job, const Axis& axis) {
  if (axis.strides[Indexed::kDst] != 0) return axis.strides[Indexed::kDst];
  int64_t step = INT64_MAX;
  for (int k = 0; k < job.key_count; ++k) {
    if (axis.strides[Indexed::kFirstKey + k] != 0) step = std::min(step, job.keys[k].stride);
  }
  return step;
}

// Positive if `inner` should lie outside `outer`, negative if it should not, and 0 if nothing says. The first side that
// moves along both decides. In a table, the keys' steps are only a guess, so they come last.
int disorder(const Indexed& job, const Axis& inner, const Axis& outer) {
  for (int side = 0; side < Indexed::kFirstKey + job.key_count; ++side) {
    const int64_t a = inner.strides[side], b = outer.strides[side];
    if (a != 0 && b != 0 && a != b) return a < b ? -1 : 1;
  }
  return dst_step(job, inner) > dst_step(job, outer);
}

}  // namespace

bool Indexed::is_keyed(const Axis& axis) const {
  return std::ranges::any_of(std::span(axis.strides).subspan(kFirstKey), [](int64_t stride) { return stride != 0; });
}

bool Indexed::has_rows() const {
  const Axis& row = views[0];
  return row.strides[kDst] == width && (row.strides[kSrc] == width || is_fill()) && !is_keyed(row);
}

int Indexed::row_alignment(Side side) const {
  uint64_t bits = views.row_alignment(side);
  for (int k = 0; k < key_count && is_lookup == (side == kSrc); ++k) bits |= keys[k].size > 1 ? keys[k].stride : 0;
  return widest_word(bits);
}

int Indexed::word_width() const {
  return has_rows() ? widest_word(row_bytes() | row_alignment(kDst) | row_alignment(kSrc)) : width;
}

void Indexed::order_and_merge() {
  sort_where_known(views.axes(), [&](const Axis& inner, const Axis& outer) { return disorder(*this, inner, outer); });
  views.merge();
}

void Indexed::normalize() {
  order_and_merge();
  if (!has_rows()) return;
  const int word = word_width();
  views[0] = {row_bytes() / word, {word, is_fill() ? 0 : word}};
  width = word;
  if (views[0].size == 1) views.merge();
}

}  // namespace gemscopy::layout
