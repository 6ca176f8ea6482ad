#include "plan/rules.h"

#include "plan/reads.h"

namespace gemscopy::plan {
namespace {

class Rules {
 public:
  Rules(const Copy& copy, const Thresholds& tuned, Plan& plan) : copy(copy), tuned(tuned), plan(plan) {}

  bool add_best() {
    if (add_vector_rows(copy, tuned, plan)) return true;
    if (count >= tuned.small_copy && try_transpose()) return true;
    if (count >= tuned.medium_copy) {
      if (try_transpose_of_cells() || (box_beats_rows() && try_box(0))) return true;
      if (realigning_pays() && (add_joined(copy, tuned, plan) || try_ragged())) return true;
      if (try_gather()) return true;
    }
    return add_element_rows(copy, tuned, plan) || add_batch(copy, tuned, plan);
  }

 private:
  // Whether a box repays its slow start even where it gains little. Others move bytes singly, so for those it is soon.
  bool is_large() const { return count >= (width == 1 ? tuned.medium_copy : tuned.large_copy); }

  bool pads_vectors(const Sides& sides) const {
    const int vec = kVectorBytes / width;
    return sides.a_run < tuned.least_vector_use * (ceil_div(sides.a_run, vec) * vec);
  }

  bool has_gaps() const { return copy.dst_extent() > count * width; }

  // Whether a broadcast has so few elements that it matters little how they are read.
  bool stays_in_cache() const {
    int64_t distinct = 1;
    for (const Dim& dim : copy.dims) distinct *= dim.src == 0 ? 1 : dim.size;
    return distinct < count && distinct < tuned.small_copy;
  }

  // The shorter the destination's runs, the worse its own order must read before tiles beat it.
  bool tiles_beat_rows(const Sides& sides) const {
    if (sides.longest_a() < tuned.shortest_side || sides.b_run < tuned.short_run) return false;
    if (count < tuned.ragged_tile_copy && stays_in_cache()) return false;
    if (sides.a_run < tuned.short_run && sides.b_run * width < kSectorBytes && has_gaps()) return false;
    if (count * width < tuned.cached_bytes) {
      return sides.a_run >= tuned.short_run && fetches_per_sector(copy) >= tuned.many_fetches;
    }
    if (sides.b_run >= tuned.long_run && sides.a_run > tuned.few_channels && is_large()) return true;
    if (sides.b_run >= tuned.fair_run && lines_read(copy, kWarp) >= tuned.many_lines) return true;
    return fetches_per_sector(copy) >= tuned.many_fetches;
  }

  // Short runs leave tiles part empty.
  bool box_beats_tiles(const Sides& sides, bool splits_sectors) const {
    if (count >= tuned.medium_copy && sides.longest_a() * width < kSectorBytes) return true;
    const double enough = width <= 2 && splits_sectors ? tuned.long_unaligned_run : tuned.half_tile_run;
    return is_large() && (sides.b_run < enough || pads_vectors(sides));
  }

  // Whether one side interleaves a few long rows of the other, such as the channels of an image.
  bool interleaves_channels() const {
    const Dim& row = copy.dims[0];
    if (row.src <= tuned.few_channels * copy.src_width && row.size * row.src >= tuned.long_row_bytes) return true;
    return row.size <= tuned.few_planes && copy.dims.rank() > 1 && copy.dims[1].src == copy.src_width &&
           copy.dims[1].size >= tuned.shortest_plane;
  }

  bool box_beats_rows() const {
    if (interleaves_channels()) return false;
    if (!is_large()) return fetches_per_sector(copy) >= tuned.many_fetches;
    // Reading bytes one by one cannot keep up with the memory, so little scatter is needed.
    const double enough_lines = width == 1 && count >= tuned.large_copy ? tuned.few_lines : tuned.some_lines;
    return fetches_per_sector(copy) >= tuned.some_fetches || lines_read(copy, kWarp) >= enough_lines;
  }

  // A broadcast source is read from the cache, which leaves realigning no wait to hide behind.
  bool realigning_pays() const {
    if (std::ranges::find(copy.dims, 0, &Dim::src) != copy.dims.end()) return false;
    if (width >= 8 && 2 * count * width < tuned.led_bytes) return false;  // single loads keep up with the cache
    return width < 4 || copy.dims[0].size * width >= tuned.long_row_bytes;
  }

  // For a launch that can be judged only once it is planned.
  bool keep_if(bool is_good) {
    if (!is_good) plan.drop_back();
    return is_good;
  }

  bool try_ragged() { return copy.dims[0].size >= tuned.shortest_ragged_row && add_ragged(copy, tuned, plan); }

  bool try_box(double shortest_read_bytes) {
    const auto box = add_box(copy, tuned, plan);
    return box &&
           keep_if(box->bytes >= tuned.smallest_box_bytes && box->dst_run_bytes >= tuned.shortest_box_run_bytes &&
                   box->src_run_bytes >= shortest_read_bytes && box->turns < tuned.most_turns);
  }

  // A thread of gather fills a vector, so a warp's loads lie further apart than in rows. Wide elements gain little.
  bool try_gather() {
    const double too_many_lines = width < 4 ? tuned.narrow_gather_lines : tuned.wide_gather_lines;
    return add_gather(copy, tuned, plan) && keep_if(lines_read(copy, kWarp * plan.back().variant.vec) < too_many_lines);
  }

  bool try_transpose() {
    const std::optional<Sides> found = sides_of(copy.dims);
    if (!found) return false;
    const Sides& sides = *found;
    const bool splits_sectors = dst_run_alignment(copy, sides) < kSectorBytes;
    // Aligned tiles are the fastest even when part empty, unless side a is a single vector.
    const bool is_thin = sides.longest_a() * width <= kVectorBytes;
    // A cast has no other way to wide accesses, and those gain more than part sectors cost.
    const bool may_split = !copy.is_raw() && sides.b_run >= tuned.long_run;
    if (sides.b_run >= tuned.short_run && !is_thin && (!splits_sectors || may_split) &&
        add_tile(copy, sides, tuned, plan)) {
      return true;
    }
    if (!tiles_beat_rows(sides)) return false;
    const bool has_full_runs = sides.b_run >= tuned.tile_run;
    if (box_beats_tiles(sides, splits_sectors) && try_box(has_full_runs ? tuned.shortest_box_read_bytes : 0)) {
      return true;
    }
    const bool fills_vectors = count >= tuned.ragged_tile_copy && has_full_runs && !pads_vectors(sides) &&
                               (!splits_sectors || sides.b_run >= tuned.shortest_realigned_run);
    return (fills_vectors && add_tile_ragged(copy, sides, tuned, plan)) || add_staged(copy, sides, tuned, plan);
  }

  bool try_transpose_of_cells() {
    const int64_t cell = copy.dims[0].size;
    if (cell > tuned.longest_cell || cell * width > tuned.longest_cell_bytes) return false;
    const std::optional<Sides> sides = sides_of_cells(copy);
    return sides && std::min(sides->a_run, sides->b_run) >= tuned.tile_run &&
           add_staged_cells(copy, *sides, tuned, plan);
  }

  const Copy& copy;
  const Thresholds& tuned;
  Plan& plan;
  const int64_t count = copy.dims.count();
  const int width = copy.dst_width;
};

}  // namespace

void add_best_copy(const Copy& copy, const Thresholds& tuned, Plan& plan) { Rules(copy, tuned, plan).add_best(); }

void add_best_fill(const Copy& fill, const Pattern& pattern, const Thresholds& tuned, Plan& plan) {
  if (fill.dst_width >= 8 || fill.dims[0].size * fill.dst_width < tuned.ragged_fill_row_bytes ||
      !add_fill_ragged(fill, pattern, tuned, plan))
    add_fill(fill, pattern, tuned, plan);
}

}  // namespace gemscopy::plan
