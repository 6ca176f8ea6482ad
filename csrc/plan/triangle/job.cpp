#include "plan/triangle/job.h"

#include "plan/common/reads.h"
#include "plan/copy/job.h"

namespace gemscopy::plan {
namespace {

using enum Triangle::Side;

bool add_elements(const Triangle& part, Plan& plan) {
  const Variant& variant = variants_of(Family::kTriangle, part.width, part.width)[0];
  plan.add(variant, ceil_div(part.views.count(), variant.block),
           TriangleArguments{.dst = part.views.addresses[kDst],
                             .src = part.views.addresses[kSrc],
                             .diagonal = part.own_diagonal(),
                             .is_upper = part.is_upper,
                             .count = part.views.count(),
                             .dims = {part.views.axes(), variant.sides}});
  return true;
}

// With rows in memory that hold a chunk.
bool has_dense_matrices(const Triangle& part) {
  const Lockstep& views = part.views;
  const auto is_of_matrix = [&](int axis) { return views[axis].strides[kRow] + views[axis].strides[kColumn] != 0; };
  return views.rank() >= 2 && is_of_matrix(0) && is_of_matrix(1) && views[0].size * part.width >= kVectorBytes &&
         (views.addresses[kDst] | views.addresses[kSrc]) % kVectorBytes == 0 && views.is_dense(kDst, part.width) &&
         (part.is_in_place() || views.is_dense(kSrc, part.width));
}

bool add_dense(const Triangle& part, Plan& plan) {
  if (!has_dense_matrices(part)) return false;
  const Lockstep& views = part.views;
  // The kernel's rows are those in memory.
  const bool is_transposed = views[0].strides[kRow] != 0;
  const int64_t end = views.count() * part.width;
  const Variant& variant = variants_of(Family::kTriangleDense, 1, 1)[0];
  plan.add(
      variant, ceil_div(end, kVectorBytes * variant.block),
      TriangleDenseArguments{.dst = views.addresses[kDst],
                             .src = views.addresses[kSrc],
                             .diagonal = (is_transposed ? 1 - part.own_diagonal() : part.own_diagonal()) * part.width,
                             .width = part.width,
                             .is_upper = part.is_upper != is_transposed,
                             .end = end,
                             .row_bytes = views[0].size * part.width,
                             .rows = views[1].size});
  return true;
}

bool add_in_one_pass(const Triangle& part, Plan& plan) { return add_dense(part, plan) || add_elements(part, plan); }

Copy whole_copy(const Triangle& part) {
  Copy copy{part.views.addresses[kDst], part.views.addresses[kSrc], part.width, part.width, {}, {}, part.src_storage};
  for (const auto& [size, strides] : part.views.axes()) copy.dims.push_back({size, strides[kDst], strides[kSrc]});
  simplify(copy);
  return copy;
}

bool add_copied_first(const Triangle& part, Plan& plan) {
  if (part.is_in_place()) return false;
  plan.add(CopyJob{whole_copy(part)});
  Triangle in_place = part;
  for (Lockstep::Axis& axis : in_place.views.axes()) axis.strides[kSrc] = 0;
  in_place.views.addresses[kSrc] = 0;
  in_place.views.merge();
  return add_in_one_pass(in_place, plan);
}

// One pass reads only what it keeps, and the wider the elements, the more a second pass costs.
bool copying_first_pays(const Triangle& job, const TriangleThresholds& tuned) {
  const Lockstep& views = job.views;
  if (job.is_in_place() || views.count() < tuned.least_transposed_elements || views[0].size * job.width < kVectorBytes)
    return false;
  const double middle_row = (views.reach(kRow) / 2.0 + job.own_diagonal()) / (views.reach(kColumn) + 1);
  const double lower_share = std::clamp(middle_row, 0.0, 1.0),
               kept_share = job.is_upper ? 1 - lower_share : lower_share;
  return fetches_per_sector(whole_copy(job)) * kept_share >= tuned.transposing_fetches_per_byte * job.width;
}

template <auto kAdd>
bool in_parts(const TriangleJob& job, const TriangleThresholds&, Plan& plan) {
  return for_each_part(job.triangle, [&](const Triangle& part) { return kAdd(part, plan); });
}

}  // namespace

Obstacle TriangleJob::obstacle(const TriangleThresholds& tuned) const {
  if (triangle.width <= 2 && triangle.is_in_place() && triangle.views.count() >= tuned.least_gapped_elements &&
      !has_dense_matrices(triangle))
    return Reason::kNotFaster;
  return triangle.views.rank() > variants_of(Family::kTriangle, 1, 1)[0].rank ? Reason::kLayout : Obstacle();
}

std::span<const Choice<TriangleJob>> TriangleJob::choices() {
  static constexpr Choice<TriangleJob> kChoices[] = {{"elements", in_parts<add_elements>},
                                                     {"dense", in_parts<add_dense>},
                                                     {"copied_first", in_parts<add_copied_first>}};
  return kChoices;
}

void TriangleJob::add_best(const Thresholds& tuned, Plan& plan) const {
  if (copying_first_pays(triangle, tuned)) {
    in_parts<add_copied_first>(*this, tuned, plan);
  } else if (triangle.is_in_place() && triangle.width > tuned.widest_element_cleared_in_chunks) {
    in_parts<add_elements>(*this, tuned, plan);
  } else {
    in_parts<add_in_one_pass>(*this, tuned, plan);
  }
}

void TriangleJob::describe(std::ostream& text) const {
  text << (triangle.is_upper ? " from" : " below") << " diagonal " << triangle.diagonal << " of " << triangle.width
       << "-byte elements: " << triangle.views;
}

}  // namespace gemscopy::plan
