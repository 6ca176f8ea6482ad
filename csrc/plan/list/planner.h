// Takes a list's pieces one by one, and packs them into batches or gives them launches of their own.
#pragma once

#include <forward_list>

#include "plan/list/batch.h"

namespace gemscopy::plan {

class ListPlanner {
 public:
  enum Packing { kBest, kBatched, kOneByOne };

  ListPlanner(const ListJob& job, Packing packing, const ListThresholds& tuned, Plan& plan)
      : job_(job), packing_(packing), tuned_(tuned), plan_(plan) {}
  ListPlanner(const ListPlanner&) = delete;

  void add(const Copy& copy);
  // The same for contiguous rows of `length` elements. The first few pieces of a list take the usual way.
  void add_rows(uint64_t dst, uint64_t src, int64_t length, const Dim& rows, const Elements& elements) {
    const bool is_quick = is_shared_ && elements.casting.cast == kRaw;
    if (is_quick && raw_.add_small_rows(dst, src, length * elements.dst_width, rows)) return;
    add(normalize_rows(dst, src, length, rows, elements));
  }
  // Rows of which only the first `moved` elements have a source, which is contiguous. The rest get the constant, or
  // zero after a cast.
  void add_padded_rows(uint64_t dst, uint64_t src, int64_t length, int64_t rows, int64_t pitch, int64_t moved,
                       const Elements& elements);
  void add_fill(const Copy& fill);
  void finish();

 private:
  BatchTable& table_for(const Copy& copy);
  bool add_if_better_alone(const Copy& copy);

  const ListJob& job_;
  const Packing packing_;
  const ListThresholds& tuned_;
  Plan& plan_;
  BatchTable raw_{job_.constant, tuned_, plan_};
  std::optional<BatchTable> casts_;
  std::forward_list<BatchTable> other_casts_;
  std::optional<Copy> first_;  // held back: a copy that stays alone runs faster on its own family
  bool is_shared_ = packing_ == kBatched;
};

}  // namespace gemscopy::plan
