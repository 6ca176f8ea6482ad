#include "plan/indexed/families.h"

#include "plan/common/reads.h"

namespace gemscopy::plan {
namespace {

using enum Indexed::Side;

const Variant* variant_for(Family family, int width, const Indexed& job, int rank) {
  return cheapest(variants_of(family, width, width), false, rank, [&](const Variant& variant) -> int64_t {
    return variant.sides >= kFirstKey + job.key_count ? variant.argument_bytes : kUnfit;
  });
}

const Variant* realigning_variant(Family family, const Indexed& job) {
  if (!job.has_rows() || job.row_bytes() < kVectorBytes || !job.src_storage.is_aligned) return nullptr;
  return variant_for(family, 1, job, job.views.rank() - 1);
}

// The axis along which the indices repeat for longest, or 0.
int shared_axis(const Indexed& job) {
  int best = 0;
  for (int i = 1; i < job.views.rank(); ++i) {
    const Lockstep::Axis& axis = job.views[i];
    if (!job.is_keyed(axis) && (best == 0 || axis.size > job.views[best].size)) best = i;
  }
  return best;
}

}  // namespace

bool add_indexed(const Indexed& job, const Pattern& constant, Plan& plan) {
  const Variant& variant = *variant_for(Family::kIndexed, job.width, job, job.views.rank());
  plan.add(variant, ceil_div(job.views.count(), variant.block),
           IndexedArguments{.dst = job.views.addresses[kDst],
                            .src = job.views.addresses[kSrc],
                            .keys = job,
                            .pattern = constant,
                            .is_lookup = job.is_lookup,
                            .count = job.views.count(),
                            .dims = {job.views.axes(), variant.sides}});
  return true;
}

bool add_indexed_joined(const Indexed& job, Plan& plan) {
  const Variant* variant = realigning_variant(Family::kIndexedJoined, job);
  if (variant == nullptr || !job.is_lookup || !job.views.is_dense(kDst, job.width)) return false;
  const uint64_t dst = job.views.addresses[kDst];
  const int64_t bytes = job.views.count() * job.width;
  plan.add(*variant, ceil_div(bytes + dst % kSectorBytes, variant->block * kVectorBytes),
           IndexedJoinedArguments{.dst = dst,
                                  .src = job.views.addresses[kSrc],
                                  .src_end = job.src_end,
                                  .keys = job,
                                  .dst_bytes = bytes,
                                  .row_length = job.row_bytes(),
                                  .dims = {job.views.axes().subspan(1), variant->sides}});
  return true;
}

bool add_indexed_ragged(const Indexed& job, const Pattern& constant, Plan& plan) {
  const Variant* variant = realigning_variant(Family::kIndexedRagged, job);
  if (variant == nullptr || job.is_lookup) return false;
  const int64_t latest_start_in_sector = kSectorBytes - job.row_alignment(kDst);
  const int64_t chunks = ceil_div(latest_start_in_sector + job.row_bytes(), kSectorBytes) * 2;
  const int64_t count = job.views.count() / job.views[0].size * chunks;
  if (count > kLaunchLimit / 2) return false;
  plan.add(*variant, ceil_div(count, variant->block),
           IndexedRaggedArguments{.dst = job.views.addresses[kDst],
                                  .src = job.views.addresses[kSrc],
                                  .src_end = job.src_end,
                                  .keys = job,
                                  .pattern = constant,
                                  .count = count,
                                  .row_bytes = job.row_bytes(),
                                  .chunks = chunks,
                                  .dims = {job.views.axes().subspan(1), variant->sides}});
  return true;
}

bool add_indexed_staged(const Indexed& job, double programs, Plan& plan) {
  const Lockstep::Axis& row = job.views[0];
  const int shared = shared_axis(job);
  if (!job.is_lookup || job.key_count != 1 || job.keys[0].stride != job.width || row.strides[kDst] != job.width ||
      row.strides[kSrc] != 0 || shared == 0 || !job.src_storage.is_aligned) {
    return false;
  }
  const int64_t row_bytes = job.keys[0].size * job.width;
  const int64_t chunks = ceil_div(kVectorBytes - job.views.row_alignment(kSrc) + row_bytes, kVectorBytes);
  const auto candidates = variants_of(Family::kIndexedStaged, job.width, job.width);
  const Variant* variant = cheapest(candidates, false, job.views.rank() - 1, [&](const Variant& tried) -> int64_t {
    const bool is_aligned = (job.row_bytes() | job.row_alignment(kDst)) % (tried.vec * job.width) == 0;
    return is_aligned && chunks * kVectorBytes <= tried.block ? -tried.vec : kUnfit;
  });
  if (variant == nullptr) return false;

  Lockstep outer = job.views;
  const Lockstep::Axis rows = outer[shared];
  const int64_t vectors = row.size / variant->vec;
  const int64_t share_of_rows = job.views.count() / row.size / programs;
  const int64_t most_rows =
      std::clamp<int64_t>(std::min(share_of_rows, variant->block / (chunks * kVectorBytes)), 1, rows.size);
  // The smaller the teams, the more often the indices are read. But a warp's stores should follow each other.
  const int64_t busy =
      std::max({ceil_div(row.size, kStagedIndices), std::min<int64_t>(vectors, kWarp), variant->threads / most_rows});
  const int64_t team_size = std::min<int64_t>(std::bit_ceil<uint64_t>(busy), variant->threads);
  const int64_t teams = std::min(variant->threads / team_size, most_rows), repeats = most_rows / teams;
  const int64_t held = teams * repeats;
  outer[shared] = {ceil_div(rows.size, held), {held * rows.strides[kDst], held * rows.strides[kSrc], 0, held}};
  outer.take(0);
  plan.add(*variant, outer.count(),
           IndexedStagedArguments{.dst = job.views.addresses[kDst],
                                  .src = job.views.addresses[kSrc],
                                  .src_end = job.src_end,
                                  .keys = job,
                                  .rows = rows.size,
                                  .row_bytes = row_bytes,
                                  .chunks = chunks,
                                  .vectors = vectors,
                                  .team_size = team_size,
                                  .teams = teams,
                                  .repeats = repeats,
                                  .dst_step = rows.strides[kDst],
                                  .src_step = rows.strides[kSrc],
                                  .key_step = row.strides[kFirstKey],
                                  .dims = {outer.axes(), variant->sides}});
  return true;
}

}  // namespace gemscopy::plan
