#include "layout/overlap.h"

#include <numeric>

namespace gemscopy::layout {
namespace {

// Past this many views over one address, the pairwise proofs would no longer be linear.
constexpr size_t kMostInterleaved = 64;

// Counted forwards from one view's first element and backwards from the other's last, two elements meet if their
// offsets add up to the distance between those ends. So the question is whether multiples of the strides make a sum.
class SumSearch {
 public:
  SumSearch(const View& a, const View& b) : slack_(a.width + b.width - 2) {
    for (const View* view : {&a, &b}) {
      for (size_t i = 0; i < view->sizes.size(); ++i) {
        if (view->sizes[i] == 1 || view->strides[i] == 0) continue;
        const uint64_t step = view->strides[i] * view->width;
        *end_++ = {step, step * (view->sizes[i] - 1), 0};
      }
    }
    std::ranges::sort(terms_, end_, std::greater(), &Term::step);
    uint64_t reach = slack_;
    for (Term* term = end_; term-- != terms_; reach += term->span) term->later_reach = reach;
  }

  bool may_reach(uint64_t sum) { return may_reach(sum, terms_); }

 private:
  static constexpr int kMostSteps = 4096;  // slices of one tensor take about one for each dimension

  struct Term {
    uint64_t step, span, later_reach;
  };

  bool may_reach(uint64_t sum, const Term* term) {
    if (sum <= slack_ || ++steps_ > kMostSteps) return true;
    if (term == end_) return false;
    const uint64_t step = term->step;
    const uint64_t fewest = sum > term->later_reach ? (sum - term->later_reach - 1) / step + 1 : 0;
    uint64_t most = std::min(sum, term->span) / step;
    if (const Term* next = term + 1; next != end_ && fewest < most) {
      // Any further count could be traded for steps of the next term.
      most = std::min(most, (sum - std::min(sum, next->span)) / step + next->step / std::gcd(step, next->step));
    }
    for (uint64_t count = fewest; count <= most; ++count) {
      if (may_reach(sum - count * step, term + 1)) return true;
    }
    return false;
  }

  uint64_t slack_;  // how far short of the sum two elements still share a byte
  int steps_ = 0;
  Term terms_[2 * Dims::kMostDims];
  Term* end_ = terms_;
};

bool meet(const View& a, const View& b, uint64_t b_end) { return SumSearch(a, b).may_reach(b_end - 1 - a.address); }

// Whether both have the same strides, and each passes all that the smaller ones reach from a first element of `reach`
// bytes.
bool rise_together(const View& dst, const View& src, uint64_t reach) {
  const Copy copy = normalize(dst, src, kUnwidened);
  for (const Dim& dim : copy.dims) {
    if (dim.size > 1 && (dim.dst != dim.src || static_cast<uint64_t>(dim.dst) < reach)) return false;
    reach += (dim.size - 1) * dim.dst;
  }
  return true;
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
         std::ranges::any_of(open, [&](const Range& range) { return meet(*range.view, *next.view, next.end); });
}

}  // namespace

bool may_overlap(const View& a, const View& b) {
  const uint64_t b_end = b.address + b.extent();
  return a.address < b_end && b.address < a.address + a.extent() && meet(a, b, b_end);
}

bool may_overlap_itself(const View& view) {
  int64_t extent = view.width;
  for (const Dim& dim : normalize(view, view, kUnwidened).dims) {
    if (dim.size > 1 && dim.dst < extent) return true;
    extent += (dim.size - 1) * dim.dst;
  }
  return false;
}

bool is_in_place(const View& dst, const View& src) {
  const uint64_t end = std::max(dst.address + dst.width, src.address + src.width);
  return rise_together(dst, src, end - std::min(dst.address, src.address));
}

bool is_shift(const View& dst, const View& src) { return dst.width == src.width && rise_together(dst, src, dst.width); }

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

bool any_overlap(std::span<Bytes> destinations, std::span<Bytes> sources) {
  for (const std::span<Bytes> list : {destinations, sources}) {
    if (!std::ranges::is_sorted(list, {}, &Bytes::begin)) std::ranges::sort(list, {}, &Bytes::begin);
  }
  auto source = sources.begin();
  uint64_t written_until = 0;
  for (const Bytes& written : destinations) {
    while (source != sources.end() && source->end <= written.begin) ++source;
    if (written.begin < written_until || (source != sources.end() && source->begin < written.end)) return true;
    written_until = written.end;
  }
  return false;
}

}  // namespace gemscopy::layout
