#include "plan/list/job.h"

#include "plan/list/planner.h"

namespace gemscopy::plan {
namespace {

template <ListPlanner::Packing kPacking>
bool add_list(const ListJob& job, const ListThresholds& tuned, Plan& plan) {
  if (job.is_always_batched && kPacking != ListPlanner::kBatched) return false;
  ListPlanner list(job, kPacking, tuned, plan);
  job.add_pieces(list);
  list.finish();
  return true;
}

}  // namespace

std::span<const Choice<ListJob>> ListJob::choices() {
  static constexpr Choice<ListJob> kChoices[] = {{"batched", add_list<ListPlanner::kBatched>},
                                                 {"one_by_one", add_list<ListPlanner::kOneByOne>}};
  return kChoices;
}

void ListJob::add_best(const Thresholds& tuned, Plan& plan) const {
  Thresholds own = tuned;
  if (slowness != 1) {
    for (double* size : {&own.least_transposed_elements, &own.least_interleaved_elements, &own.ragged_piece_bytes})
      *size /= slowness;
  }
  (is_always_batched ? add_list<ListPlanner::kBatched> : add_list<ListPlanner::kBest>)(*this, own, plan);
}

void ListJob::describe(std::ostream& text) const { text << " of copies and fills"; }

bool is_host_bound(int64_t pieces, int64_t bytes, int64_t rows, const ListThresholds& tuned) {
  return pieces >= tuned.host_bound_pieces && bytes < pieces * tuned.host_bound_piece_bytes &&
         rows < tuned.host_bound_piece_rows;
}

}  // namespace gemscopy::plan
