// The interleave family. aot_kernels/interleave.py describes its table.
#include "plan/families/repeats.h"

namespace gemscopy::plan {

size_t most_interleaved_sources() {
  return variants_of(Family::kInterleave, 1, 1)[0].fields[0].size / kWords<InterleaveSource> - 1;
}

void add_interleave(const Join& join, const Thresholds& tuned, Plan& plan) {
  std::vector<uint32_t> table((join.sources.size() + 1) * kWords<InterleaveSource>);
  arg::Words free(table);
  int64_t column = 0, longest_stride = 1;
  const auto list = [&](const Join::Source& source) {
    const InterleaveSource entry{.src = source.address,
                                 .first_column = column,
                                 .row_stride = source.row_stride,
                                 .column_stride = source.column_stride};
    pack(entry, InterleaveSource::kFields, free);
    free = free.subspan(kWords<InterleaveSource>);
    column += source.columns;
    longest_stride = std::max(longest_stride, source.row_stride);
  };
  std::ranges::for_each(join.sources, list);
  list({});
  const int64_t count = join.rows * join.columns;
  Repeats repeats(Family::kInterleave, join.width, count, /*effort=*/std::bit_width(join.sources.size() - 1) - 1,
                  tuned);
  repeats.consider({.along = join.steps(), .most_steps = kLaunchLimit / longest_stride});
  // Its sources are several streams, which do best with half the usual lead.
  const int64_t lead_sectors = repeats.lead() * repeats.steps * join.steps().bytes / kSectorBytes / 2;
  const bool broadcasts = std::ranges::count(join.sources, 0, &Join::Source::row_stride) != 0;
  plan.add(repeats.variant(), repeats.programs(),
           InterleaveArguments{.table = {table, {}},
                               .dst = join.dst,
                               .count = count,
                               .period = repeats.period(),
                               .repeats = repeats.count,
                               .lead = broadcasts ? 0 : lead_sectors,
                               .period_rows = repeats.steps,
                               .source_count = std::ssize(join.sources),
                               .columns = join.columns});
}

}  // namespace gemscopy::plan
