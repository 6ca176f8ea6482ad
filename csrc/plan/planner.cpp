#include "plan/planner.h"

#include "layout/cut.h"
#include "plan/rules.h"

namespace gemscopy::plan {
namespace {

void add_pieces(const Copy& copy, const Thresholds& tuned, Plan& plan) {
  for_each_piece(copy, [&](const Copy& piece) { add_best_copy(piece, tuned, plan); });
}

template <auto kAdd>
bool add_transpose(const Copy& copy, const Thresholds& tuned, Plan& plan) {
  const std::optional<Sides> sides = sides_of(copy.dims);
  return sides && kAdd(copy, *sides, tuned, plan);
}

bool add_transpose_of_cells(const Copy& copy, const Thresholds& tuned, Plan& plan) {
  const std::optional<Sides> sides = sides_of_cells(copy);
  return sides && add_staged_cells(copy, *sides, tuned, plan);
}

}  // namespace

Plan plan_copy(const Copy& copy, const Thresholds& tuned) {
  Plan plan;
  add_pieces(copy, tuned, plan);
  return plan;
}

Pattern pattern_of(const ElementBytes& element, int width) {
  ElementBytes repeated;
  for (size_t i = 0; i < repeated.size(); ++i) repeated[i] = element[i & (width - 1)];
  return std::bit_cast<Pattern>(repeated);
}

Plan plan_fill(const View& dst, const ElementBytes& element, const Thresholds& tuned) {
  const Pattern pattern = pattern_of(element, dst.width);
  Plan plan;
  for_each_piece(normalize(dst, dst, {}), [&](const Copy& fill) { add_best_fill(fill, pattern, tuned, plan); });
  return plan;
}

bool can_remap(const Remap& remap) { return has_remap_variant(remap) && steps_per_launch(remap) > 0; }

Plan plan_remap(const Remap& remap, const Pattern& constant, const Thresholds& tuned) {
  Plan plan;
  const int64_t size = remap.outermost().size, steps = steps_per_launch(remap);
  if (steps == size) {
    add_best_remap(remap, constant, tuned, plan);
    return plan;
  }
  for (int64_t first = 0; first < size; first += steps) {
    add_best_remap(part_of(remap, first, std::min(steps, size - first)), constant, tuned, plan);
  }
  return plan;
}

void ListPlanner::add(const Copy& copy) {
  if (!fits_one_launch(copy) || is_better_alone(copy, tuned_)) return add_pieces(copy, tuned_, plan_);
  if (!first_) {
    first_ = copy;
    return;
  }
  if (!is_shared_) (first_->is_raw() ? raw_ : casts_).add(*first_);
  is_shared_ = true;
  (copy.is_raw() ? raw_ : casts_).add(copy);
}

const Plan& ListPlanner::finish() {
  if (first_ && !is_shared_) add_best_copy(*first_, tuned_, plan_);
  raw_.flush();
  casts_.flush();
  return plan_;
}

std::span<const Choice> all_choices() {
  static constexpr Choice kChoices[] = {
      {"vector_rows", add_vector_rows},
      {"element_rows", add_element_rows},
      {"joined", add_joined},
      {"ragged", add_ragged},
      {"gather", add_gather},
      {"tile", add_transpose<add_tile>},
      {"tile_ragged", add_transpose<add_tile_ragged>},
      {"staged", add_transpose<add_staged>},
      {"staged_cells", add_transpose_of_cells},
      {"box",
       [](const Copy& copy, const Thresholds& tuned, Plan& plan) { return add_box(copy, tuned, plan).has_value(); }},
      {"batch", add_batch},
  };
  return kChoices;
}

std::optional<Plan> plan_forced(const Copy& copy, const Choice& choice, const Thresholds& tuned) {
  Plan plan;
  bool can_run = true;
  for_each_piece(copy, [&](const Copy& piece) { can_run = can_run && choice.add(piece, tuned, plan); });
  return can_run ? std::optional(plan) : std::nullopt;
}

}  // namespace gemscopy::plan
