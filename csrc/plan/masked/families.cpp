#include "plan/masked/families.h"

namespace gemscopy::plan {
namespace {

using enum Masked::Side;

bool add_masked(const Masked& job, const Constants& constants, int vec, bool waits, Plan& plan) {
  const Variant* variant = cheapest(variants_of(Family::kMasked, job.width, job.width), false, job.views.rank(),
                                    [&](const Variant& tried) { return tried.vec == vec ? tried.rank : kUnfit; });
  if (variant == nullptr) return false;
  // Storing single elements back keeps the sectors whole, but would undo another thread's store to the same one.
  const bool skips_kept = vec * job.width == kVectorBytes || job.may_overlap_itself();
  Lockstep views = job.views;
  views[0].size /= vec;
  for (int64_t& stride : views[0].strides) stride *= vec;
  plan.add(*variant, ceil_div(views.count(), variant->block),
           MaskedArguments{.dst = views.addresses[kDst],
                           .mask = views.addresses[kMask],
                           .first = views.addresses[kFirst],
                           .second = views.addresses[kSecond],
                           .first_pattern = constants[0],
                           .second_pattern = constants[1],
                           .kept = skips_kept ? job.is_dst(kFirst) | job.is_dst(kSecond) << 1 : 0,
                           .waits = waits,
                           .count = views.count(),
                           .dims = {views.axes(), variant->sides}});
  return true;
}

}  // namespace

bool add_masked_vectors(const Masked& job, const Constants& constants, Plan& plan) {
  const int vec = kVectorBytes / job.width;
  const auto is_whole = [&](Masked::Side side) {
    const int width = job.width_of(side);
    return job.views[0].strides[side] == width && job.views.row_alignment(side) >= vec * width;
  };
  const auto is_readable = [&](Masked::Side side) { return job.views[0].strides[side] == 0 || is_whole(side); };
  return job.views[0].size % vec == 0 && is_whole(kDst) && std::ranges::all_of(Masked::kRead, is_readable) &&
         add_masked(job, constants, vec, /*waits=*/true, plan);
}

bool add_masked_elements(const Masked& job, const Constants& constants, bool waits, Plan& plan) {
  return add_masked(job, constants, 1, waits, plan);
}

bool add_masked_joined(const Masked& job, const Constants& constants, Plan& plan) {
  const Lockstep& views = job.views;
  const Variant* variant = shallowest(variants_of(Family::kMaskedJoined, job.width, job.width), false, views.rank());
  if (variant == nullptr || views[0].size < variant->vec) return false;
  int flat = 0;
  for (const Masked::Side side : {kDst, kMask, kFirst, kSecond}) {
    const int width = job.width_of(side);
    flat |= (views.is_dense(side, width) && views.addresses[side] % (variant->vec * width) == 0) << side;
  }
  if ((flat & 1 << kDst) == 0) return false;
  plan.add(*variant, ceil_div(views.count() / variant->vec, variant->block),
           MaskedJoinedArguments{.dst = views.addresses[kDst],
                                 .mask = views.addresses[kMask],
                                 .first = views.addresses[kFirst],
                                 .second = views.addresses[kSecond],
                                 .first_pattern = constants[0],
                                 .second_pattern = constants[1],
                                 .flat = flat,
                                 .count = views.count(),
                                 .row_length = views[0].size,
                                 .dims = {views.axes(), variant->sides}});
  return true;
}

}  // namespace gemscopy::plan
