// Turns copies, fills, lists and the other jobs into plans. Sources and destinations must not overlap, unless a copy is
// in place.
#pragma once

#include <forward_list>
#include <string_view>

#include "plan/families/batch.h"
#include "plan/list_rules.h"
#include "plan/remap_rules.h"

namespace gemscopy::plan {

Plan plan_copy(const Copy& copy, const Thresholds& tuned);

// The bytes of one element; those past its width are ignored.
using ElementBytes = std::array<uint8_t, kVectorBytes>;

Pattern pattern_of(const ElementBytes& element, int width);

Plan plan_fill(const View& dst, const ElementBytes& element, const Thresholds& tuned);

Plan plan_remap(const Remap& remap, const Pattern& constant, const Thresholds& tuned);
Plan plan_embedding(const Embedding& embedding, const Thresholds& tuned);
Plan plan_windows(const Windows& windows, const Thresholds& tuned);
Plan plan_join(const Join& join, const Thresholds& tuned);

// Packs copies and fills into few launches. They may run in any order, so none may write what another reads or writes.
class ListPlanner {
 public:
  explicit ListPlanner(const Thresholds& tuned, const Pattern& constant = {}) : tuned_(tuned), constant_(constant) {}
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
  const Plan& finish();

 private:
  Table& table_for(const Copy& copy);

  const Thresholds& tuned_;
  const Pattern constant_;
  Plan plan_;
  Table raw_{constant_, tuned_, plan_};
  std::optional<Table> casts_;
  std::forward_list<Table> other_casts_;
  std::optional<Copy> first_;  // held back: a copy that stays alone runs faster on its own family
  bool is_shared_ = false;
};

// A family, as the tuner and the tests can force it.
struct Choice {
  std::string_view name;
  bool (*add)(const Copy& copy, const Thresholds& tuned, Plan& plan);
};

std::span<const Choice> all_choices();
// Nothing if that family cannot run the copy.
std::optional<Plan> plan_forced(const Copy& copy, const Choice& choice, const Thresholds& tuned);

}  // namespace gemscopy::plan
