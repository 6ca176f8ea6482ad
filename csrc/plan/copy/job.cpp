#include "plan/copy/job.h"

#include "plan/common/reads.h"
#include "plan/concat/job.h"
#include "plan/copy/cells.h"
#include "plan/copy/families.h"
#include "plan/list/planner.h"

namespace gemscopy::plan {
namespace {

// The batch families can run every copy.
bool add_batch(const Copy& copy, const CopyThresholds&, Plan& plan) {
  const auto add_piece = [&](ListPlanner& list) { list.add(copy); };
  plan.add(ListJob{.add_pieces = std::cref(add_piece), .is_always_batched = true});
  return true;
}

// For a copy that fits one launch.
class CopyRules {
 public:
  CopyRules(const Copy& copy, const CopyThresholds& tuned, Plan& plan) : copy(copy), tuned(tuned), plan(plan) {}

  bool add_best() {
    if (add_vector_rows(copy, tuned, plan)) return true;
    if (count >= tuned.least_tiled_elements && try_transpose()) return true;
    if (count >= tuned.least_realigned_elements) {
      if (try_transpose_of_cells() || (box_beats_rows() && try_box(0))) return true;
      if (realigning_pays() && (add_joined(copy, tuned, plan) || try_ragged())) return true;
      if (try_gather()) return true;
    }
    return add_element_rows(copy, tuned, plan) || add_batch(copy, tuned, plan);
  }

 private:
  // Whether a box repays its slow start even where it gains little. Others move bytes singly, so for those it is soon.
  bool is_large() const { return count >= (width == 1 ? tuned.least_realigned_elements : tuned.least_boxed_elements); }

  bool pads_vectors(const Sides& sides) const {
    const int vec = kVectorBytes / width;
    return sides.a_run < tuned.least_vector_use * (ceil_div(sides.a_run, vec) * vec);
  }

  bool has_gaps() const { return copy.dst_extent() > count * width; }

  // Whether a broadcast has so few elements that it matters little how they are read.
  bool stays_in_cache() const {
    int64_t distinct = 1;
    for (const Dim& dim : copy.dims) distinct *= dim.src == 0 ? 1 : dim.size;
    return distinct < count && distinct < tuned.least_tiled_elements;
  }

  // The shorter the destination's runs, the worse its own order must read before tiles beat it.
  bool tiles_beat_rows(const Sides& sides) const {
    if (sides.longest_a() < tuned.shortest_side || sides.b_run < tuned.shortest_tile_run) return false;
    if (count < tuned.least_ragged_tile_elements && stays_in_cache()) return false;
    if (sides.a_run < tuned.shortest_tile_run && sides.b_run * width < kSectorBytes && has_gaps()) return false;
    if (count * width < tuned.cached_read_bytes) {
      return sides.a_run >= tuned.shortest_tile_run && fetches_per_sector(copy) >= tuned.transposing_fetches;
    }
    if (sides.b_run >= tuned.always_tiled_run && sides.a_run > tuned.most_interleaved_channels && is_large())
      return true;
    if (sides.b_run >= tuned.shortest_scattered_run && lines_read(copy, kWarp) >= tuned.tile_lines) return true;
    return fetches_per_sector(copy) >= tuned.transposing_fetches;
  }

  // Short runs leave tiles part empty.
  bool box_beats_tiles(const Sides& sides, bool splits_sectors) const {
    if (count >= tuned.least_realigned_elements && sides.longest_a() * width < kSectorBytes) return true;
    const double enough = width <= 2 && splits_sectors ? tuned.longest_boxed_unaligned_run : tuned.longest_boxed_run;
    return is_large() && (sides.b_run < enough || pads_vectors(sides));
  }

  // Whether one side interleaves a few long rows of the other, such as the channels of an image.
  bool interleaves_channels() const {
    const Dim& row = copy.dims[0];
    if (row.src <= tuned.most_interleaved_channels * copy.src_width &&
        row.size * row.src >= tuned.shortest_image_row_bytes)
      return true;
    return row.size <= tuned.most_interleaved_planes && copy.dims.rank() > 1 && copy.dims[1].src == copy.src_width &&
           copy.dims[1].size >= tuned.shortest_plane;
  }

  bool box_beats_rows() const {
    // Gaps slow a box down more than they do rows.
    if (Cells(copy.dims, width, &Dim::dst).has_gaps()) return fetches_per_sector(copy) >= tuned.large_box_fetches;
    if (Cells(copy.dims, copy.src_width, &Dim::src).has_gaps()) {
      return fetches_per_sector(copy) >= tuned.large_box_fetches ||
             (count >= tuned.least_boxed_elements && lines_read(copy, kWarp) >= tuned.tile_lines);
    }
    if (interleaves_channels()) return false;
    if (!is_large()) return fetches_per_sector(copy) >= tuned.transposing_fetches;
    // Reading bytes one by one cannot keep up with the memory, so little scatter is needed.
    const double enough_lines =
        width == 1 && count >= tuned.least_boxed_elements ? tuned.byte_box_lines : tuned.box_lines;
    return fetches_per_sector(copy) >= tuned.large_box_fetches || lines_read(copy, kWarp) >= enough_lines;
  }

  // A broadcast source is read from the cache, which leaves realigning no wait to hide behind.
  bool realigning_pays() const {
    if (std::ranges::find(copy.dims, 0, &Dim::src) != copy.dims.end()) return false;
    if (width >= 8 && 2 * count * width < tuned.uncached_bytes) return false;  // single loads keep up with the cache
    return width < 4 || copy.dims[0].size * width >= tuned.realigned_row_bytes;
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
                   box->src_run_bytes >= shortest_read_bytes && box->turns < tuned.most_bank_turns);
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
    const bool may_split = !copy.is_raw() && sides.b_run >= tuned.always_tiled_run;
    if (sides.b_run >= tuned.shortest_tile_run && !is_thin && (!splits_sectors || may_split) &&
        add_tile(copy, sides, tuned, plan)) {
      return true;
    }
    if (!tiles_beat_rows(sides)) return false;
    const bool has_full_runs = sides.b_run >= tuned.full_tile_run;
    if (box_beats_tiles(sides, splits_sectors) && try_box(has_full_runs ? tuned.shortest_box_read_bytes : 0)) {
      return true;
    }
    const bool fills_vectors = count >= tuned.least_ragged_tile_elements && has_full_runs && !pads_vectors(sides) &&
                               (!splits_sectors || sides.b_run >= tuned.shortest_realigned_run);
    return (fills_vectors && add_tile_ragged(copy, sides, tuned, plan)) || add_staged(copy, sides, tuned, plan);
  }

  bool try_transpose_of_cells() {
    const int64_t cell = copy.dims[0].size;
    if (cell > tuned.longest_cell || cell * width > tuned.longest_cell_bytes) return false;
    const std::optional<Sides> sides = sides_of_cells(copy);
    return sides && std::min(sides->a_run, sides->b_run) >= tuned.full_tile_run &&
           add_staged_cells(copy, *sides, tuned, plan);
  }

  const Copy& copy;
  const CopyThresholds& tuned;
  Plan& plan;
  const int64_t count = copy.dims.count();
  const int width = copy.dst_width;
};

// Cutting between planes that lie far apart would leave launches that each write a part of every sector.
bool add_far_planes(const Copy& copy, const CopyThresholds& tuned, Plan& plan) {
  const Dim& row = copy.dims[0];
  const bool are_few = row.size <= std::min<int64_t>(kShortDim, most_interleaved_sources());
  if (!are_few || (row.size - 1) * row.src < kLaunchLimit / 2) return false;
  const std::optional<Concat> concat = concat_of_columns(copy);
  if (concat)
    plan.add(ConcatJob{concat->rows * concat->steps().bytes, concat->steps().bytes, concat->sources.size(),
                       [&] { return concat; }});
  // Rows by element need no room beyond their offsets.
  return concat || (fits_one_launch(copy, INT32_MAX) && add_element_rows(copy, tuned, plan));
}

void add_parts(const Copy& copy, const CopyThresholds& tuned, Plan& plan) {
  if (!fits_one_launch(copy) && add_far_planes(copy, tuned, plan)) return;
  for_each_part(copy, [&](const Copy& part) { return CopyRules(part, tuned, plan).add_best(); });
}

// A byte takes so much longer that even a small copy repays a kernel that is slow to start. And a lead would fetch
// sectors that are only to be written.
CopyThresholds for_slower_memory(CopyThresholds tuned, double slowness) {
  for (double* size :
       {&tuned.least_tiled_elements, &tuned.least_realigned_elements, &tuned.least_ragged_tile_elements,
        &tuned.least_boxed_elements, &tuned.cached_read_bytes, &tuned.tiles_to_fill_gpu, &tuned.boxes_to_fill_gpu}) {
    *size /= slowness;
  }
  tuned.uncached_bytes = std::numeric_limits<double>::infinity();
  return tuned;
}

template <auto kAdd>
bool add_transpose(const Copy& copy, const CopyThresholds& tuned, Plan& plan) {
  const std::optional<Sides> sides = sides_of(copy.dims);
  return sides && kAdd(copy, *sides, tuned, plan);
}

bool add_transpose_of_cells(const Copy& copy, const CopyThresholds& tuned, Plan& plan) {
  const std::optional<Sides> sides = sides_of_cells(copy);
  return sides && add_staged_cells(copy, *sides, tuned, plan);
}

template <auto kAdd>
bool in_parts(const CopyJob& job, const CopyThresholds& tuned, Plan& plan) {
  return for_each_part(job.copy, [&](const Copy& part) { return static_cast<bool>(kAdd(part, tuned, plan)); });
}

}  // namespace

std::span<const Choice<CopyJob>> CopyJob::choices() {
  static constexpr Choice<CopyJob> kChoices[] = {
      {"vector_rows", in_parts<add_vector_rows>},
      {"element_rows", in_parts<add_element_rows>},
      {"joined", in_parts<add_joined>},
      {"ragged", in_parts<add_ragged>},
      {"gather", in_parts<add_gather>},
      {"tile", in_parts<add_transpose<add_tile>>},
      {"tile_ragged", in_parts<add_transpose<add_tile_ragged>>},
      {"staged", in_parts<add_transpose<add_staged>>},
      {"staged_cells", in_parts<add_transpose_of_cells>},
      {"box", in_parts<add_box>},
      {"batch", in_parts<add_batch>},
  };
  return kChoices;
}

void CopyJob::add_best(const Thresholds& tuned, Plan& plan) const {
  slowness == 1 ? add_parts(copy, tuned, plan) : add_parts(copy, for_slower_memory(tuned, slowness), plan);
}

void CopyJob::describe(std::ostream& text) const { text << " in normal form: " << copy; }

bool add_if_transposing(const CopyJob& job, double least_gathered_elements, Plan& plan) {
  return plan.try_to([&] {
    plan.add(job);
    const Family family = plan.back().variant.family;
    if (family == Family::kGather) return job.copy.dims.count() >= least_gathered_elements;
    return family != Family::kRows && family != Family::kBatch && family != Family::kBatchCast;
  });
}

}  // namespace gemscopy::plan
