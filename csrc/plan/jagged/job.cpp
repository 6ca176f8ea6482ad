#include "plan/jagged/job.h"

namespace gemscopy::plan {
namespace {

bool add_words(const JaggedJob& job, const JaggedThresholds& tuned, Plan& plan) {
  const uint64_t bits = job.dst | job.src | job.sequence_step | job.row_step | job.columns * job.width;
  int word = job.column_step == job.width ? widest_word(bits) : job.width;
  while (word > job.width && word > tuned.widest_word_bytes) word /= 2;
  const Variant& variant = variants_of(Family::kJagged, word, word)[0];
  const int64_t row_words = job.columns * job.width / word;
  const int64_t team = std::clamp<double>(tuned.team_bytes / word, ceil_div(row_words, variant.block_b), row_words);
  const int64_t count = job.result_size() / job.columns * team;
  plan.add(variant, ceil_div(count, variant.block),
           JaggedArguments{.dst = job.dst,
                           .src = job.src,
                           .offsets = job.offsets,
                           .sequence_step = job.sequence_step,
                           .row_step = job.row_step,
                           .offset_step = job.offset_step,
                           .padding = job.padding,
                           .word_step = word == job.width ? job.column_step : word,
                           .is_padding = job.is_padding,
                           .sequences = job.sequences,
                           .starts = job.sequences + !job.extends_last,
                           .rows = job.rows,
                           .row_words = row_words,
                           .count = count,
                           .length = job.length,
                           .team = team});
  return true;
}

}  // namespace

std::span<const Choice<JaggedJob>> JaggedJob::choices() {
  static constexpr Choice<JaggedJob> kChoices[] = {{"words", add_words}};
  return kChoices;
}

void JaggedJob::add_best(const Thresholds& tuned, Plan& plan) const { add_words(*this, tuned, plan); }

void JaggedJob::describe(std::ostream& text) const {
  text << " rows " << (is_padding ? "to " : "from ") << sequences << " sequences of " << length << ": " << rows
       << " of " << columns << " " << width << "-byte elements, source byte strides [" << sequence_step << ", "
       << row_step << ", " << column_step << "]";
}

}  // namespace gemscopy::plan
