#include "plan/concat/job.h"

namespace gemscopy::plan {
namespace {

// aot_kernels/kernels/interleave.py describes the table.
bool add_interleave(const Concat& concat, const ConcatThresholds& tuned, Plan& plan) {
  std::vector<uint32_t> table((concat.sources.size() + 1) * kWords<InterleaveSource>);
  arg::Words free(table);
  int64_t column = 0, longest_stride = 1;
  const auto list = [&](const Concat::Source& source) {
    const InterleaveSource entry{.src = source.address,
                                 .first_column = column,
                                 .row_stride = source.row_stride,
                                 .column_stride = source.column_stride};
    pack(entry, InterleaveSource::kFields, free);
    free = free.subspan(kWords<InterleaveSource>);
    column += source.columns;
    longest_stride = std::max(longest_stride, source.row_stride);
  };
  std::ranges::for_each(concat.sources, list);
  list({});
  const int64_t count = concat.rows * concat.columns;
  const int effort = std::bit_width(concat.sources.size() - 1) - 1;
  Repeats repeats(Family::kInterleave, concat.width, count, rounds_for(count * concat.width, effort, tuned), tuned);
  repeats.consider({.along = concat.steps(), .most_steps = kLaunchLimit / longest_stride});
  // Its sources are several streams, which do best with half the usual lead.
  const int64_t lead_sectors = repeats.lead() * repeats.steps * concat.steps().bytes / kSectorBytes / 2;
  const bool broadcasts = std::ranges::count(concat.sources, 0, &Concat::Source::row_stride) != 0;
  plan.add(repeats.variant(), repeats.programs(),
           InterleaveArguments{.table = {table, {}},
                               .dst = concat.dst,
                               .count = count,
                               .period = repeats.period(),
                               .repeats = repeats.count,
                               .lead = broadcasts ? 0 : lead_sectors,
                               .period_rows = repeats.steps,
                               .source_count = std::ssize(concat.sources),
                               .columns = concat.columns});
  return true;
}

// Sources whose rows are whole sectors lose nothing in a batch, and a wide one that is transposed needs tiles.
bool is_better_interleaved(const Concat& concat, const ConcatThresholds& tuned) {
  const auto splits_sectors = [&](const Concat::Source& source) {
    return concat.width < kVectorBytes || source.columns % 2 != 0;
  };
  const auto needs_tiles = [&](const Concat::Source& source) {
    return source.column_stride > kSectorBytes && source.columns >= tuned.tiled_source_columns &&
           concat.rows * source.columns >= tuned.tiled_source_elements;
  };
  return std::ranges::any_of(concat.sources, splits_sectors) && std::ranges::none_of(concat.sources, needs_tiles);
}

template <bool kOnlyIfBetter>
bool add_interleaved(const ConcatJob& job, const ConcatThresholds& tuned, Plan& plan) {
  const std::optional<Concat> concat = job.source_count <= most_interleaved_sources() ? job.as_rows() : std::nullopt;
  return concat && (!kOnlyIfBetter || is_better_interleaved(*concat, tuned)) &&
         for_each_part(*concat, [&](const Concat& part) { return add_interleave(part, tuned, plan); });
}

bool add_as_list(const ConcatJob& job, const ConcatThresholds&, Plan& plan) {
  if (job.as_list != nullptr) plan.add(*job.as_list);
  return job.as_list != nullptr;
}

}  // namespace

size_t most_interleaved_sources() {
  return variants_of(Family::kInterleave, 1, 1)[0].fields[0].size / kWords<InterleaveSource> - 1;
}

std::span<const Choice<ConcatJob>> ConcatJob::choices() {
  static constexpr Choice<ConcatJob> kChoices[] = {{"interleave", add_interleaved<false>}, {"list", add_as_list}};
  return kChoices;
}

void ConcatJob::add_best(const Thresholds& tuned, Plan& plan) const {
  const bool may_gain = bytes >= tuned.interleaved_bytes && bytes >= tuned.fewest_interleaved_rows * row_bytes &&
                        row_bytes <= source_count * tuned.interleaved_run_bytes;
  if (may_gain && add_interleaved<true>(*this, tuned, plan)) return;
  if (!add_as_list(*this, tuned, plan)) add_interleaved<false>(*this, tuned, plan);
}

void ConcatJob::describe(std::ostream& text) const {
  text << " of " << source_count << " sources into " << bytes << " bytes, in rows of " << row_bytes;
}

}  // namespace gemscopy::plan
