#include "plan/list/planner.h"

#include "plan/common/reads.h"
#include "plan/copy/job.h"
#include "plan/fill/job.h"

namespace gemscopy::plan {

BatchTable& ListPlanner::table_for(const Copy& copy) {
  if (copy.is_raw()) return raw_;
  if (!casts_) casts_.emplace(copy, tuned_, plan_);
  if (casts_->takes(copy)) return *casts_;
  const auto found = std::ranges::find_if(other_casts_, [&](const BatchTable& table) { return table.takes(copy); });
  return found != other_casts_.end() ? *found : other_casts_.emplace_front(copy, tuned_, plan_);
}

// The batch kernels move words in the destination's order. That is full speed for rows, and as good as `rows` for the
// rest.
bool ListPlanner::add_if_better_alone(const Copy& copy) {
  const int64_t count = copy.dims.count();
  if (count < tuned_.least_transposed_elements ||
      (copy.has_contiguous_rows() && copy.dims[0].size > tuned_.longest_transposed_row))
    return false;
  if (count < tuned_.least_interleaved_elements && lines_read(copy, kWarp) < tuned_.transposed_lines) return false;
  return add_if_transposing({copy, job_.slowness}, tuned_.least_gathered_elements, plan_);
}

void ListPlanner::add(const Copy& copy) {
  if (packing_ == kOneByOne || !fits_one_launch(copy)) return plan_.add(CopyJob{copy, job_.slowness});
  if (packing_ == kBest && add_if_better_alone(copy)) return;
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
  if (packing_ != kOneByOne && moved < length * rows && length * rows * dst_width < tuned_.padded_piece_bytes) {
    Copy copy = normalize_rows(dst, src, length, steps(rows), {dst_width, src_width, kUnwidened});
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
  if (packing_ == kOneByOne || !fits_one_launch(fill)) return plan_.add(FillJob{fill, job_.constant});
  is_shared_ = true;
  raw_.add(fill, /*moved=*/0);
}

void ListPlanner::finish() {
  if (first_) is_shared_ ? table_for(*first_).add(*first_) : plan_.add(CopyJob{*first_, job_.slowness});
  raw_.flush();
  if (casts_) casts_->flush();
  std::ranges::for_each(other_casts_, &BatchTable::flush);
}

}  // namespace gemscopy::plan
