#include "plan/remap_rules.h"

#include "plan/reads.h"

namespace gemscopy::plan {
namespace {

// For a source of at least so many elements. A remap reads as gather would in copying it into the result's order.
bool reads_across_rows(const Remap& remap, double least_count, const Thresholds& tuned) {
  Copy copy;
  copy.dst_width = copy.src_width = remap.width;
  for (int64_t dst = remap.width; const RuledDim& dim : remap.dims()) {
    if (dim.src_size > 1) copy.dims.push_back({dim.src_size, dst, std::abs(dim.src)});
    dst *= dim.src_size;
  }
  return copy.dims.count() >= least_count && copy.dims.rank() > 1 && sides_of(copy.dims) &&
         lines_read(copy, kWarp * kVectorBytes / remap.width) >= tuned.narrow_gather_lines;
}

}  // namespace

bool reads_slowly(const Remap& remap, const Thresholds& tuned) {
  return reads_across_rows(remap, tuned.slow_reads, tuned);
}

bool can_remap(const Remap& remap) { return has_remap_variant(remap) && remap.steps_per_launch() > 0; }

// A source that is read across its rows needs the cache, and repeats would spread it thin.
void add_best_remap(const Remap& remap, const Pattern& constant, const Thresholds& tuned, Plan& plan) {
  const bool may_repeat = remap.growth() >= tuned.sparse_result || !reads_slowly(remap, tuned);
  add_remap(remap, constant, may_repeat, tuned, plan);
}

bool is_better_transposed(const Remap& remap, const Thresholds& tuned) {
  return reads_across_rows(remap, tuned.transposed_remap, tuned);
}

bool wants_temporary(const Remap& remap, const Thresholds& tuned) {
  if (is_better_transposed(remap, tuned)) return true;
  if (remap.growth() < 2 * tuned.sparse_result) return false;
  return (remap.count() >= tuned.large_copy / 2 && reads_slowly(remap, tuned)) ||
         (remap.count() >= tuned.large_copy && share_located(remap, tuned) > tuned.most_located);
}

bool is_better_transposed(const Windows& windows, const Thresholds& tuned) {
  return windows.x.src > 2 * windows.width && windows.planes * windows.steps().bytes >= tuned.transposed_remap;
}

bool is_slow(const Windows& windows, const Thresholds& tuned) {
  return windows.count() * windows.width >= tuned.slow_remap_bytes &&
         (windows.x.stride * windows.x.src >= tuned.scattered_window_bytes ||
          share_located(windows, tuned) > 2 * tuned.most_located);
}

bool loses_to_tap_loop(const Windows& windows, int64_t images, const Thresholds& tuned) {
  return windows.x.taps * windows.y.taps >= tuned.many_taps && windows.count() / images >= tuned.ragged_tile_copy &&
         is_slow(windows, tuned);
}

// Each ruled dimension triples the blocks, and those of short rows would each write a part of most sectors.
bool is_better_in_blocks(const Remap& remap, const Thresholds& tuned) {
  const RuledDim& row = remap.dims()[0];
  return remap.count() >= tuned.transposed_remap * (1 + remap.rule_count()) && remap.growth() <= tuned.thin_borders &&
         (row.is_linear || row.src_size >= tuned.half_tile_run) && is_better_transposed(remap, tuned);
}

Embedding::Way best_way(const Embedding& embedding, const Thresholds& tuned) {
  const Copy& place = embedding.place;
  const int64_t run = place.has_contiguous_rows() ? place.dims[0].size * place.dst_width : place.dst_width;
  const bool is_long = run >= tuned.long_embedded_run_bytes;
  const Embedding::Way by_moves = is_long ? Embedding::kInBlocks : Embedding::kOverWhole;
  if (embedding.remap == nullptr || !can_remap(*embedding.remap)) return by_moves;
  const Remap& remap = *embedding.remap;
  // The constant costs a remap as much as an element of the source, and a fill far less.
  const bool is_sparse = remap.growth() >= tuned.sparse_result;
  if (is_sparse && is_long) return by_moves;
  // A move that scatters parts of sectors beyond the cache is slower than even a remap that reads badly.
  const bool would_scatter =
      is_sparse && run < kSectorBytes && remap.width > 1 && 2 * embedding.bytes >= tuned.led_bytes;
  const bool is_mostly_fill =
      remap.growth() >= tuned.nearly_constant_result && embedding.bytes >= 2 * tuned.slow_remap_bytes;
  if (!would_scatter && (is_mostly_fill || reads_slowly(remap, tuned))) return by_moves;
  const bool is_quick = embedding.bytes < tuned.slow_remap_bytes || (!is_long && remap.width >= 8) ||
                        share_located(remap, tuned) <= tuned.most_located;
  return is_quick ? Embedding::kRemap : by_moves;
}

}  // namespace gemscopy::plan
