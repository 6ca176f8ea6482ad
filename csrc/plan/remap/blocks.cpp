#include "plan/remap/blocks.h"

#include "layout/gaps.h"
#include "plan/copy/job.h"
#include "plan/fill/job.h"
#include "plan/list/planner.h"

namespace gemscopy::plan {
namespace {

struct Range {
  int64_t start, length, src_start, src_length;  // a source's length of 1 broadcasts
};

// Those of a pad lie before, inside and after the source.
std::array<Range, 3> ranges_of(const Rule& rule, int64_t size, int64_t src_size) {
  const int64_t shift = rule.shift, rest = size - shift;
  if (rule.edge == Rule::kWrap) return {{{shift, rest, 0, rest}, {0, shift, rest, shift}, {}}};
  return {{{0, shift, 0, 1}, {shift, src_size, 0, src_size}, {shift + src_size, rest - src_size, src_size - 1, 1}}};
}

}  // namespace

bool has_blocks(const RemapJob& job) {
  for (size_t d = 0; d < job.rules.size(); ++d) {
    const Rule& rule = job.rules[d];
    const bool replicates =
        rule.edge == Rule::kReplicate && rule.shift >= 0 && rule.shift + job.src.sizes[d] <= job.dst.sizes[d];
    if (rule.scale != 0 || rule.is_flipped || !(replicates || rule.edge == Rule::kWrap)) return false;
  }
  return true;
}

void add_blocks(const RemapJob& job, Plan& plan) {
  const size_t rank = job.rules.size();
  int64_t sizes[Remap::kMostDims], src_sizes[Remap::kMostDims];
  const auto add_from = [&](const auto& self, ListPlanner& list, size_t dim, View dst, View src) -> void {
    if (dim == rank) return list.add(normalize(dst, src, {}));
    const uint64_t dst_start = dst.address, src_start = src.address;
    for (const Range& range : ranges_of(job.rules[dim], job.dst.sizes[dim], job.src.sizes[dim])) {
      sizes[dim] = range.length;
      src_sizes[dim] = range.src_length;
      dst.address = dst_start + range.start * dst.strides[dim] * dst.width;
      src.address = src_start + range.src_start * src.strides[dim] * src.width;
      if (range.length > 0) self(self, list, dim + 1, dst, src);
    }
  };
  View dst = job.dst, src = job.src;
  dst.sizes = {sizes, rank};
  src.sizes = {src_sizes, rank};
  plan.add(ListJob{[&](ListPlanner& list) { add_from(add_from, list, 0, dst, src); }});
}

void add_inset_with_gaps(const Inset& inset, const Pattern& constant, Plan& plan) {
  const auto add_pieces = [&](ListPlanner& list) {
    list.add(inset.copy);
    for_each_gap(inset.place, inset.begin, inset.begin + inset.bytes,
                 inset.backdrop != 0 ? inset.backdrop : inset.begin,
                 [&](const Copy& gap) { inset.backdrop != 0 ? list.add(gap) : list.add_fill(gap); });
  };
  plan.add(ListJob{std::cref(add_pieces), constant});
}

void add_inset_over_whole(const Inset& inset, const Pattern& constant, Plan& plan) {
  const uint64_t behind = inset.backdrop != 0 ? inset.backdrop : inset.begin;
  const int64_t stride = 1;
  const View whole{inset.begin, 1, {&inset.bytes, 1}, {&stride, 1}};
  const Copy all = normalize(whole, {behind, 1, whole.sizes, whole.strides, {behind % kVectorBytes == 0}}, {});
  inset.backdrop != 0 ? plan.add(CopyJob{all}) : plan.add(FillJob{all, constant});
  plan.add(CopyJob{inset.copy});
}

}  // namespace gemscopy::plan
