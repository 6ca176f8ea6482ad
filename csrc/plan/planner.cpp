#include "plan/planner.h"

#include "layout/cut.h"
#include "layout/gaps.h"
#include "plan/rules.h"

namespace gemscopy::plan {
namespace {

void add_join(const Join& join, const Thresholds& tuned, Plan& plan) {
  for_each_part(join, [&](const Join& part) { add_interleave(part, tuned, plan); });
}

// Cutting between planes that lie far apart would leave launches that each write a part of every sector.
bool add_far_planes(const Copy& copy, const Thresholds& tuned, Plan& plan) {
  const Dim& row = copy.dims[0];
  const bool are_few = row.size <= std::min<int64_t>(kShortDim, most_interleaved_sources());
  if (!are_few || (row.size - 1) * row.src < kLaunchLimit / 2) return false;
  const std::optional<Join> join = join_of_columns(copy);
  if (join) add_join(*join, tuned, plan);
  // Rows by element need no room beyond their offsets.
  return join || (fits_one_launch(copy, INT32_MAX) && add_element_rows(copy, tuned, plan));
}

void add_pieces(const Copy& copy, const Thresholds& tuned, Plan& plan) {
  if (!fits_one_launch(copy) && add_far_planes(copy, tuned, plan)) return;
  for_each_piece(copy, [&](const Copy& piece) { add_best_copy(piece, tuned, plan); });
}

void add_fills(const Copy& fill, const Pattern& pattern, const Thresholds& tuned, Plan& plan) {
  for_each_piece(fill, [&](const Copy& piece) { add_best_fill(piece, pattern, tuned, plan); });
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
  Plan plan;
  add_fills(normalize(dst, dst, {}), pattern_of(element, dst.width), tuned, plan);
  return plan;
}

Plan plan_remap(const Remap& remap, const Pattern& constant, const Thresholds& tuned) {
  Plan plan;
  for_each_part(remap, [&](const Remap& part) { add_best_remap(part, constant, tuned, plan); });
  return plan;
}

Plan plan_embedding(const Embedding& embedding, const Thresholds& tuned) {
  const auto& [begin, bytes, backdrop, constant, place, move, remap] = embedding;
  const Embedding::Way way = best_way(embedding, tuned);
  if (way == Embedding::kRemap) return plan_remap(*remap, constant, tuned);
  const uint64_t behind = backdrop != 0 ? backdrop : begin;
  if (way == Embedding::kInBlocks) {
    ListPlanner list(tuned, constant);
    list.add(move);
    for_each_gap(place, begin, begin + bytes, behind,
                 [&](const Copy& gap) { backdrop != 0 ? list.add(gap) : list.add_fill(gap); });
    return list.finish();
  }
  const int64_t stride = 1;
  const View whole{begin, 1, {&bytes, 1}, {&stride, 1}};
  const Copy all = normalize(whole, {behind, 1, whole.sizes, whole.strides, {behind % kVectorBytes == 0}}, {});
  Plan plan;
  backdrop != 0 ? add_pieces(all, tuned, plan) : add_fills(all, constant, tuned, plan);
  add_pieces(move, tuned, plan);
  return plan;
}

Plan plan_windows(const Windows& windows, const Thresholds& tuned) {
  Plan plan;
  for_each_part(windows, [&](const Windows& part) { add_windows(part, tuned, plan); });
  return plan;
}

Plan plan_join(const Join& join, const Thresholds& tuned) {
  Plan plan;
  add_join(join, tuned, plan);
  return plan;
}

Table& ListPlanner::table_for(const Copy& copy) {
  if (copy.is_raw()) return raw_;
  if (!casts_) casts_.emplace(copy, tuned_, plan_);
  if (casts_->takes(copy)) return *casts_;
  const auto found = std::ranges::find_if(other_casts_, [&](const Table& table) { return table.takes(copy); });
  return found != other_casts_.end() ? *found : other_casts_.emplace_front(copy, tuned_, plan_);
}

void ListPlanner::add(const Copy& copy) {
  if (!fits_one_launch(copy)) return add_pieces(copy, tuned_, plan_);
  if (add_if_better_alone(copy, tuned_, plan_)) return;
  if (!is_shared_ && !first_) {
    first_ = copy;
    return;
  }
  is_shared_ = true;
  table_for(copy).add(copy);
}

void ListPlanner::add_padded_rows(uint64_t dst, uint64_t src, int64_t length, int64_t rows, int64_t pitch,
                                  int64_t moved, const Elements& elements) {
  const auto [dst_width, src_width, casting] = elements;
  const auto steps = [&](int64_t count) {
    return count == 1 ? Dim{1, 0, 0} : Dim{count, pitch * dst_width, length * src_width};
  };
  if (moved < length * rows && length * rows * dst_width < tuned_.padded_piece_bytes) {
    Copy copy = normalize_rows(dst, src, length, steps(rows), {dst_width, src_width, {.cast = 0}});  // so not widened
    copy.casting = casting;
    if (fits_one_launch(copy)) {
      is_shared_ = true;
      return table_for(copy).add(copy, moved);
    }
  }
  const auto fill = [&](int64_t row, int64_t count, int64_t start) {
    const uint64_t at = dst + (row * pitch + start) * dst_width;
    add_fill(normalize_rows(at, at, length - start, {count, pitch * dst_width, pitch * dst_width},
                            {dst_width, dst_width, {}}));
  };
  const int64_t whole = moved / length, rest = moved % length, begun = whole + (rest != 0);
  if (whole != 0) add_rows(dst, src, length, steps(whole), elements);
  if (rest != 0) add_rows(dst + whole * pitch * dst_width, src + whole * length * src_width, rest, steps(1), elements);
  if (rest != 0) fill(whole, 1, rest);
  if (begun != rows) fill(begun, rows - begun, 0);
}

void ListPlanner::add_fill(const Copy& fill) {
  if (!fits_one_launch(fill)) return add_fills(fill, constant_, tuned_, plan_);
  is_shared_ = true;
  raw_.add(fill, /*moved=*/0);
}

const Plan& ListPlanner::finish() {
  if (first_) is_shared_ ? table_for(*first_).add(*first_) : add_best_copy(*first_, tuned_, plan_);
  raw_.flush();
  if (casts_) casts_->flush();
  std::ranges::for_each(other_casts_, &Table::flush);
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
