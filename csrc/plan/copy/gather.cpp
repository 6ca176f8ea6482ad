// The gather family: element loads, and vector stores along a long run of the destination.
#include "plan/copy/families.h"

namespace gemscopy::plan {
namespace {

// The rank of the shortest run that wastes little of its last block, or 0 if there is none.
int run_rank(const Copy& copy, const Variant& variant, const CopyThresholds& tuned) {
  const int longest = std::min(contiguous_rank(copy), variant.rank);
  const int64_t block = variant.block * variant.vec;
  int found = 0;
  int64_t run = 1;
  for (int rank = 1; rank <= longest; ++rank) {
    run *= copy.dims[rank - 1].size;
    if (copy.dims.rank() - rank > variant.rank || run * copy.dst_width <= kSectorBytes) continue;
    if (run >= tuned.long_gather_blocks * block) return rank;
    if (run >= tuned.least_block_use * ceil_div(run, block) * block) found = rank;
  }
  return found;
}

}  // namespace

bool add_gather(const Copy& copy, const CopyThresholds& tuned, Plan& plan) {
  const Variant* variant = cheapest(variants_of(Family::kGather, copy.src_width, copy.dst_width), !copy.is_raw(), 1,
                                    [&](const Variant& v) { return run_rank(copy, v, tuned) == 0 ? kUnfit : v.rank; });
  if (variant == nullptr) return false;
  Dims run = copy.dims;
  run.truncate(run_rank(copy, *variant, tuned));
  Dims outer = copy.dims.from(run.rank());
  outer.sort_by_source();
  // Runs that interleave in the source, such as the channels of an image, advance together.
  int64_t group = 1;
  for (const Dim& dim : outer) group *= dim.src < run[run.rank() - 1].src ? dim.size : 1;
  const Grid grid(outer.count(), ceil_div(run.count(), variant->block * variant->vec), group);
  plan.add(*variant, grid.programs(),
           GatherArguments{.dst = copy.dst,
                           .src = copy.src,
                           .casting = copy.casting,
                           .run = run.count(),
                           .group = grid.group,
                           .columns = grid.columns,
                           .run_dims = run,
                           .outer_dims = outer});
  return true;
}

}  // namespace gemscopy::plan
