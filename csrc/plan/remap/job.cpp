#include "plan/remap/job.h"

#include "plan/common/reads.h"
#include "plan/copy/job.h"
#include "plan/remap/blocks.h"

namespace gemscopy::plan {
namespace {

// For a source of at least so many elements. A remap reads as gather would in copying it into the result's order.
bool reads_across_rows(const Remap& remap, double least_count, const RemapThresholds& tuned) {
  Copy copy;
  copy.dst_width = copy.src_width = remap.width;
  for (int64_t dst = remap.width; const RuledDim& dim : remap.dims()) {
    if (dim.src_size > 1) copy.dims.push_back({dim.src_size, dst, std::abs(dim.src)});
    dst *= dim.src_size;
  }
  return copy.dims.count() >= least_count && source_inner(copy.dims) != 0 &&
         lines_read(copy, kWarp * kVectorBytes / remap.width) >= tuned.transposed_lines;
}

bool reads_slowly(const Remap& remap, const RemapThresholds& tuned) {
  return reads_across_rows(remap, tuned.least_slow_elements, tuned);
}

bool is_better_transposed(const Remap& remap, const RemapThresholds& tuned) {
  return reads_across_rows(remap, tuned.least_transposed_elements, tuned);
}

// A source that is read across its rows needs the cache, and repeats would spread it thin.
bool add_parts(const Remap& remap, const Pattern& constant, const RemapThresholds& tuned, Plan& plan) {
  return for_each_part(remap, [&](const Remap& part) {
    add_remap(part, constant, part.growth() >= tuned.sparse_growth || !reads_slowly(part, tuned), tuned, plan);
    return true;
  });
}

bool by_kernel(const RemapJob& job, const RemapThresholds& tuned, Plan& plan) {
  return job.remap != nullptr && can_remap(*job.remap) && add_parts(*job.remap, job.constant, tuned, plan);
}

bool in_tiles(const RemapJob& job, const RemapThresholds& tuned, Plan& plan) {
  return job.remap != nullptr && can_remap(*job.remap) && for_each_part(*job.remap, [&](const Remap& part) {
           const std::optional<RemapTiles> tiles = RemapTiles::of(part, job.src.storage);
           if (tiles) add_remap_tiles(part, *tiles, tuned, plan);
           return tiles.has_value();
         });
}

bool through_temporary(const RemapJob& job, const RemapThresholds& tuned, Plan& plan) {
  if (job.temporary_strides.empty()) return false;
  View temporary{0, job.src.width, job.src.sizes, job.temporary_strides};
  Remap rest = normalize_remap(job.dst, temporary, job.rules);
  if (!can_remap(rest)) return false;
  temporary.address = plan.add_temporary(temporary.extent());
  rest.src += temporary.address;
  plan.add(CopyJob{normalize(temporary, job.src, {})});
  return add_parts(rest, job.constant, tuned, plan);
}

bool in_blocks(const RemapJob& job, const RemapThresholds&, Plan& plan) {
  if (job.inset == nullptr && !has_blocks(job)) return false;
  job.inset != nullptr ? add_inset_with_gaps(*job.inset, job.constant, plan) : add_blocks(job, plan);
  return true;
}

bool over_whole(const RemapJob& job, const RemapThresholds&, Plan& plan) {
  if (job.inset != nullptr) add_inset_over_whole(*job.inset, job.constant, plan);
  return job.inset != nullptr;
}

// Also where a dense copy of a small source might let a remap repeat its vectors.
bool wants_temporary(const Remap& remap, const RemapThresholds& tuned) {
  if (is_better_transposed(remap, tuned)) return true;
  if (remap.growth() < tuned.temporary_growth) return false;
  return (remap.count() >= tuned.temporary_for_reads && reads_slowly(remap, tuned)) ||
         (remap.count() >= tuned.temporary_for_repeats && share_located(remap, tuned) > tuned.most_located);
}

// Each padded dimension triples the blocks, and those of short rows would each write a part of most sectors.
bool pads_better_in_blocks(const Remap& remap, const RemapThresholds& tuned) {
  const RuledDim& row = remap.dims()[0];
  return remap.count() >= tuned.least_transposed_elements * (1 + remap.rule_count()) &&
         remap.growth() <= tuned.thin_border_growth && (row.is_linear || row.src_size >= tuned.shortest_block_row) &&
         is_better_transposed(remap, tuned);
}

bool fills_tiles(const RemapJob& job, const RemapThresholds& tuned) {
  const std::optional<RemapTiles> tiles = RemapTiles::of(*job.remap, job.src.storage);
  return tiles && tiles->a[0].size >= tuned.shortest_tile_row && tiles->b_count >= tuned.shortest_tile_run;
}

using Strategy = decltype(&by_kernel);

Strategy best_for_inset(const RemapJob& job, const RemapThresholds& tuned) {
  const Copy& place = job.inset->place;
  const int64_t bytes = job.inset->bytes;
  const int64_t run = place.has_contiguous_rows() ? place.dims[0].size * place.dst_width : place.dst_width;
  const bool is_long = run >= tuned.long_inset_run_bytes;
  const Strategy by_copies = is_long ? in_blocks : over_whole;
  if (job.remap == nullptr || !can_remap(*job.remap)) return by_copies;
  const Remap& remap = *job.remap;
  // The constant costs a remap as much as an element of the source, and a fill far less.
  const bool is_sparse = remap.growth() >= tuned.sparse_growth;
  if (is_sparse && is_long) return by_copies;
  // A copy that scatters parts of sectors beyond the cache is slower than even a remap that reads badly.
  const bool would_scatter = is_sparse && run < kSectorBytes && remap.width > 1 && 2 * bytes >= tuned.uncached_bytes;
  const bool is_mostly_fill = remap.growth() >= tuned.filled_growth && bytes >= tuned.filled_bytes;
  if (!would_scatter && (is_mostly_fill || reads_slowly(remap, tuned))) return by_copies;
  const bool is_quick = bytes < tuned.slow_inset_bytes || (!is_long && remap.width >= tuned.narrowest_quick_word) ||
                        share_located(remap, tuned) <= tuned.most_located;
  return is_quick ? by_kernel : by_copies;
}

// Null if aten should do it.
Strategy best_strategy(const RemapJob& job, const RemapThresholds& tuned) {
  if (job.inset != nullptr) return best_for_inset(job, tuned);
  const Remap& remap = *job.remap;
  const bool is_possible = can_remap(remap), rolls = std::ranges::count(job.rules, Rule::kWrap, &Rule::edge) != 0;
  if (is_possible && reads_slowly(remap, tuned) && fills_tiles(job, tuned)) return in_tiles;
  if (rolls && std::ranges::count_if(job.rules, &Rule::shift) <= tuned.most_rolled_dims &&
      (!is_possible || is_better_transposed(remap, tuned)))
    return in_blocks;
  if (!is_possible) return nullptr;
  if (!job.temporary_strides.empty()) return wants_temporary(remap, tuned) ? through_temporary : by_kernel;
  if (!job.must_read_well || !reads_slowly(remap, tuned)) return by_kernel;
  return has_blocks(job) && pads_better_in_blocks(remap, tuned) ? in_blocks : nullptr;
}

}  // namespace

Obstacle RemapJob::obstacle(const RemapThresholds& tuned) const {
  if (best_strategy(*this, tuned) != nullptr) return std::nullopt;
  return can_remap(*remap) ? Reason::kNotFaster : Reason::kLayout;
}

std::span<const Choice<RemapJob>> RemapJob::choices() {
  static constexpr Choice<RemapJob> kChoices[] = {{"kernel", by_kernel},
                                                  {"tiles", in_tiles},
                                                  {"temporary", through_temporary},
                                                  {"blocks", in_blocks},
                                                  {"over_whole", over_whole}};
  return kChoices;
}

// The temporary may be too large for a launch where the source, a broadcast, is not.
void RemapJob::add_best(const Thresholds& tuned, Plan& plan) const {
  if (!plan.try_to([&] { return best_strategy(*this, tuned)(*this, tuned, plan); })) by_kernel(*this, tuned, plan);
}

void RemapJob::describe(std::ostream& text) const {
  text << " of " << src.width << "-byte elements, with sizes";
  for (size_t d = 0; d < rules.size(); ++d) text << (d == 0 ? " " : ", ") << src.sizes[d] << " to " << dst.sizes[d];
}

}  // namespace gemscopy::plan
