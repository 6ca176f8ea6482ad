#include "plan/overlap.h"

namespace gemscopy::plan {
namespace {

// Past this many views over one address, the pairwise proofs would no longer be linear.
constexpr size_t kMostInterleaved = 64;

// The length of the stretch, modulo `pitch`, that holds every byte of the view.
uint64_t extent_modulo(const View& view, uint64_t pitch) {
  uint64_t extent = view.width;
  for (size_t i = 0; i < view.sizes.size(); ++i) {
    if (view.sizes[i] > 1) extent += (view.sizes[i] - 1) * (view.strides[i] * view.width % pitch);
  }
  return extent;
}

// Column blocks of a matrix, and even and odd elements, keep to separate stretches modulo one of the strides.
bool separated_by_a_stride_of(const View& a, const View& b) {
  for (size_t i = 0; i < a.sizes.size(); ++i) {
    if (a.sizes[i] == 1 || a.strides[i] == 0) continue;
    const uint64_t pitch = a.strides[i] * a.width;
    const uint64_t b_start = (b.address % pitch + pitch - a.address % pitch) % pitch;
    if (extent_modulo(a, pitch) <= b_start && extent_modulo(b, pitch) <= pitch - b_start) return true;
  }
  return false;
}

bool interleave(const View& a, const View& b) {
  return separated_by_a_stride_of(a, b) || separated_by_a_stride_of(b, a);
}

struct Range {
  uint64_t begin, end;
  const View* view;
  bool is_written;
};

// Drops the ranges that end before `next`, and checks `next` against the others.
bool may_overlap_open(std::vector<Range>& open, const Range& next) {
  std::erase_if(open, [&](const Range& range) { return range.end <= next.begin; });
  return open.size() > kMostInterleaved ||
         std::ranges::any_of(open, [&](const Range& range) { return !interleave(*range.view, *next.view); });
}

}  // namespace

bool may_overlap(const View& a, const View& b) {
  const bool ranges_meet = a.address < b.address + b.extent() && b.address < a.address + a.extent();
  return ranges_meet && !interleave(a, b);
}

bool any_may_overlap(std::span<const View> destinations, std::span<const View> sources) {
  std::vector<Range> ranges, written, read;
  ranges.reserve(destinations.size() + sources.size());
  for (const View& view : destinations) ranges.push_back({view.address, view.address + view.extent(), &view, true});
  for (const View& view : sources) ranges.push_back({view.address, view.address + view.extent(), &view, false});
  std::ranges::sort(ranges, {}, &Range::begin);
  for (const Range& next : ranges) {
    if (may_overlap_open(written, next) || (next.is_written && may_overlap_open(read, next))) return true;
    (next.is_written ? written : read).push_back(next);
  }
  return false;
}

}  // namespace gemscopy::plan
